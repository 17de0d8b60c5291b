"""Parses JSON-LD with rdflib, after replacing or refusing every context that it would fetch."""

import json
import re
from pathlib import Path
from typing import Any

from rdflib.plugins.parsers.jsonld import Parser
from rdflib.plugins.shared.jsonld.context import Context

from g2t_core.data import limits
from g2t_core.data.readers.json_syntax import JsonTokenError, build_unique_object, skip_whitespace
from g2t_core.data.readers.rdf.document import Document, Literal
from g2t_core.data.readers.rdf.namespaces import PREFIXES, SCHEMA, XSD
from g2t_core.data.readers.rdf.sink import BASE_IRI, GraphSink
from g2t_core.data.readers.text_io import check_text, make_line_error, open_text_file
from g2t_core.errors import UserError

_SCHEMA_ADDRESS = re.compile(
    r"(https?:)?(//)?(www\.)?schema\.org(/(docs/jsonldcontext\.json(ld)?)?)?#?", re.IGNORECASE
)
_SCHEMA_CONTEXT = {"@vocab": SCHEMA, "id": "@id", "type": "@type", **PREFIXES}


class _Number(str):
    """The source text of a JSON number: 1.50 is not 1.5."""


def parse_json_ld(path: Path) -> Document:
    """Parse one JSON-LD document, or several in sequence."""
    with open_text_file(path) as file:
        text = file.read()
    check_text(path, 1, text)
    sink: Any = GraphSink(Document(path))
    decoder = json.JSONDecoder(
        parse_float=_Number,
        parse_int=_Number,
        parse_constant=lambda _: None,  # NaN is how data frames write a missing value.
        object_pairs_hook=_build_object,
    )
    end = previous_start = 0
    while (start := skip_whitespace(text, end)) < len(text):
        sink.line += text.count("\n", previous_start, start)
        previous_start = start
        try:
            data, end = decoder.raw_decode(text, start)
            if not isinstance(data, dict | list):
                raise UserError("not JSON-LD: expected an object or an array")
            _Parser().parse(data, Context(base=BASE_IRI), sink)
        except json.JSONDecodeError as error:
            raise make_line_error(path, error.lineno, f"not JSON: {error.msg}") from None
        except JsonTokenError as error:
            line_offset = text.count("\n", start, max(start, text.find(error.token, start)))
            raise make_line_error(path, sink.line + line_offset, error) from None
        except UserError as error:
            raise make_line_error(path, sink.line, error) from None
        except RecursionError:
            raise make_line_error(path, sink.line, limits.make_nesting_error()) from None
        except Exception as error:  # rdflib does not validate the types of keyword values.
            raise make_line_error(path, sink.line, f"not valid JSON-LD: {error!r}") from None
    return sink.document


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return a JSON object that refers to no external context. Called for objects at any depth."""
    fields = build_unique_object(pairs)
    if "@import" in fields:
        fields = {**_inline_context(str(fields.pop("@import"))), **fields}
    if "@context" in fields:
        fields["@context"] = _inline_context(fields["@context"])
    if "@version" in fields:
        fields["@version"] = 1.1
    if _SCHEMA_ADDRESS.fullmatch(str(fields.get("@vocab"))):
        fields["@vocab"] = SCHEMA
    return fields


def _inline_context(context: Any) -> Any:
    """Return `context` with schema.org's address replaced by its vocabulary; refuse any other."""
    if isinstance(context, list):
        return [_inline_context(entry) for entry in context]
    if not isinstance(context, str):
        return context
    if _SCHEMA_ADDRESS.fullmatch(context.strip()):
        return dict(_SCHEMA_CONTEXT)
    raise JsonTokenError(
        f"the external context {context!r} is never opened; "
        'replace the address with the context itself, or with {"@vocab": "NAMESPACE"}',
        context,
    )


class _Parser(Parser):
    """Keeps lexical forms, and counts or preserves what rdflib would drop silently."""

    def _key_to_graph(
        self, dataset: Any, graph: Any, context: Context, subj: Any, key: str, *args: Any, **kw: Any
    ) -> None:
        if not key.startswith("@") and not context.expand(key):
            graph.document.skipped_counts["keys that @context does not define"] += 1
        super()._key_to_graph(dataset, graph, context, subj, key, *args, **kw)

    def _to_rdf_id(self, context: Context, id_val: str) -> Any:
        return super()._to_rdf_id(context, id_val.replace(" ", "%20"))

    def _to_object(
        self, dataset: Any, graph: Any, context: Context, term: Any, node: Any, inlist: bool = False
    ) -> Any:
        value = node
        datatype = term.type if term else None
        if node is None:
            graph.document.skipped_counts["empty values"] += 1
        elif isinstance(node, dict):
            value = context.get_value(node)
            datatype = context.get_type(node)
        elif datatype == "@id" and isinstance(node, str):
            node = {"@id": node} if node else {"@value": ""}
        if isinstance(value, str) and datatype and not str(datatype).startswith("@"):
            return Literal(str(value), datatype=context.expand(datatype) or datatype)
        if isinstance(node, _Number):
            return Literal(str(node), datatype=f"{XSD}decimal")
        return super()._to_object(dataset, graph, context, term, node, inlist)
