"""Applies `include_predicates` and `exclude_predicates` to the triples of a file."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.iris import get_local_name
from g2t_core.errors import UserError
from g2t_core.graph import Example

log = logging.getLogger(__name__)


def normalize_predicate_name(name: str) -> str:
    """Return `name` without letter case and word separators.

    >>> {normalize_predicate_name(name) for name in ("birthPlace", "Birth place", "BIRTH_PLACE")}
    {'birthplace'}
    """
    return re.sub(r"[\s_-]+", "", name).casefold()


class PredicateFilter:
    """Matches predicates against the configured names, and records which names matched."""

    def __init__(self, config: ReadConfig, prefixes: Mapping[str, str] | None = None) -> None:
        """Create a filter. `prefixes` maps prefixes to namespaces, and is None without IRIs."""
        self._included = set(config.include_predicates)
        self._excluded = set(config.exclude_predicates)
        names = (*config.include_predicates, *config.exclude_predicates)
        self._keys = {name: _parse_name(name, prefixes) for name in names}
        self._matches: dict[tuple[str, str], set[str]] = {}
        self.has_include_list = bool(self._included)

    def is_included(self, relation: str, iri: str = "") -> bool:
        """Return whether `include_predicates` names the predicate shown as `relation`."""
        return not self._included.isdisjoint(self.match_names(relation, iri))

    def is_excluded(self, relation: str, iri: str = "") -> bool:
        """Return whether `exclude_predicates` names the predicate shown as `relation`."""
        return not self._excluded.isdisjoint(self.match_names(relation, iri))

    def is_selected(self, relation: str) -> bool:
        """Return whether both filters keep the triples with `relation`."""
        return not self.is_excluded(relation) and (
            self.is_included(relation) or not self.has_include_list
        )

    def match_names(self, relation: str, iri: str = "") -> set[str]:
        """Return the configured names that match a predicate, and record them as matched."""
        if (relation, iri) not in self._matches:
            local_name = get_local_name(iri) if iri else _strip_namespace(relation)
            keys = {
                normalize_predicate_name(relation),
                normalize_predicate_name(local_name),
                _strip_scheme(iri),
            }
            self._matches[relation, iri] = {name for name, key in self._keys.items() if key in keys}
        return self._matches[relation, iri]

    def report_result(self, path: Path, graph_count: int) -> None:
        """Warn about names that matched no predicate of `path`.

        Raises:
            UserError: Predicates are filtered and `graph_count`, the graphs that remain, is 0.
        """
        matched = set().union(*self._matches.values())
        unmatched = ", ".join(repr(name) for name in self._keys if name not in matched)
        cause = f"no predicate matches {unmatched}" if unmatched else ""
        if self._keys and not graph_count:
            message = f"{path}: no graph remains after include_predicates and exclude_predicates"
            raise UserError(f"{message}; {cause}" if cause else message)
        if cause:
            log.warning("%s: %s; `g2t data show` prints the relations of a file", path, cause)


def filter_examples(
    path: Path, examples: Iterable[Example], config: ReadConfig
) -> Iterator[Example]:
    """Yield `examples` with only the selected relations. AMR graphs are not filtered."""
    if not (config.include_predicates or config.exclude_predicates):
        yield from examples
        return
    predicates = PredicateFilter(config)
    graph_count = amr_count = skipped_triple_count = skipped_graph_count = 0
    for example in examples:
        graph = example.graph
        if graph.amr:
            amr_count += 1
        elif graph.triples:
            triples = tuple(triple for triple in graph.triples if predicates.is_selected(triple[1]))
            skipped_triple_count += len(graph.triples) - len(triples)
            if not triples:
                skipped_graph_count += 1
                continue
            example = replace(example, graph=replace(graph, triples=triples))
        graph_count += 1
        yield example
    if amr_count:
        log.warning("%s: predicate filters do not apply to its %d AMR graph(s)", path, amr_count)
    if skipped_graph_count or graph_count > amr_count:
        predicates.report_result(path, graph_count)
    if skipped_triple_count:
        log.warning(
            "%s: the predicate filters removed %d triple(s), and %d graph(s) that had no other",
            path,
            skipped_triple_count,
            skipped_graph_count,
        )


def _parse_name(name: str, prefixes: Mapping[str, str] | None) -> str:
    """Return what a configured name is compared with: an IRI, or else a normalised name."""
    name = name.strip().removeprefix("<").removesuffix(">")
    local_name = _strip_namespace(name)
    # A Wikibase property has one id in a dozen namespaces.
    if prefixes is not None and not re.fullmatch(r"P\d+", local_name):
        prefix, colon, suffix = name.partition(":")
        if suffix.startswith("//"):
            return _strip_scheme(name)
        if colon and prefix in prefixes:
            return _strip_scheme(prefixes[prefix] + suffix)
    return normalize_predicate_name(local_name)


def _strip_namespace(name: str) -> str:
    """Return the local name of an IRI or a prefixed name, and any other `name` unchanged."""
    return get_local_name(name) if re.fullmatch(r"[\w.-]*:\S+", name) else name


def _strip_scheme(iri: str) -> str:
    """Return `iri` case-folded and without `http:` or `https:`."""
    return re.sub(r"^https?:", "", iri).casefold()
