"""Converts the argument of `Generator.generate` to graphs.

pandas, networkx and rdflib are looked up among the loaded modules, so that none is imported for a
caller who does not use it.
"""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from g2t_core.data.readers.config import DEFAULT_READ_CONFIG, ReadConfig
from g2t_core.data.readers.networkx_graph import convert_networkx_graph
from g2t_core.data.records import build_graph, coerce_graph
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph


def coerce_graphs(inputs: Any, read_config: ReadConfig = DEFAULT_READ_CONFIG) -> Iterator[Graph]:
    """Yield one graph for each text that is to be generated.

    A list gives exactly one graph for each item. Outside a list, a DataFrame or an `rdflib.Graph`
    gives the graphs that the same data gives in a file, and a networkx graph gives one.

    >>> [graph.triples for graph in coerce_graphs([[("Ada", "age", 36)]])]
    [(('Ada', 'age', '36'),)]

    Raises:
        UserError: A graph is invalid, or `inputs` is a single `Graph` or string.
    """
    if _is_instance(inputs, "pandas", "DataFrame"):
        yield from (example.graph for example in _read_data_frame(inputs, read_config))
    elif _is_instance(inputs, "rdflib", "Graph"):
        yield from (example.graph for example in _read_rdflib_graph(inputs, read_config))
    elif _is_instance(inputs, "networkx", "Graph"):
        yield convert_networkx_graph(inputs)
    elif isinstance(inputs, str) or not isinstance(inputs, Iterable):
        raise UserError("generate takes a list of graphs; write generate([graph]) for one")
    else:
        for index, item in enumerate(inputs):
            try:
                yield _coerce_item(item, read_config)
            except UserError as error:
                raise UserError(f"graphs[{index}]: {error}") from None


def _coerce_item(item: Any, read_config: ReadConfig) -> Graph:
    """Return the one graph that an item of a list stands for."""
    if _is_instance(item, "networkx", "Graph"):
        return convert_networkx_graph(item)
    if _is_instance(item, "rdflib", "Graph"):
        examples = _read_rdflib_graph(item, read_config)
        return build_graph(triple for example in examples for triple in example.graph.triples)
    if not _is_instance(item, "pandas", "DataFrame"):
        return coerce_graph(item)
    from g2t_core.data.readers.data_frame import read_single_graph

    return read_single_graph(item, read_config)


def _read_data_frame(frame: Any, read_config: ReadConfig) -> Iterator[Example]:
    """Return the examples of a pandas DataFrame."""
    from g2t_core.data.readers.data_frame import read_data_frame

    return read_data_frame(frame, read_config)


def _read_rdflib_graph(graph: Any, read_config: ReadConfig) -> list[Example]:
    """Return the examples of an `rdflib.Graph`, of which there is at least one."""
    from g2t_core.data.readers.rdf import read_rdflib_graph

    return read_rdflib_graph(graph, read_config)


def _is_instance(value: object, module_name: str, class_name: str) -> bool:
    """Return whether `value` is an instance of a class in a module that may not be loaded."""
    return isinstance(value, getattr(sys.modules.get(module_name), class_name, ()))
