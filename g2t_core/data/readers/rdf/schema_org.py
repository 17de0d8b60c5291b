"""Joins schema.org's values with their units and currencies."""

import logging

from g2t_core.data.readers.iris import get_local_name
from g2t_core.data.readers.rdf.document import Document, Literal, Term, ValueNode, group_values
from g2t_core.data.readers.rdf.names import format_term
from g2t_core.data.readers.rdf.namespaces import SCHEMA, TYPE
from g2t_core.data.readers.rdf.units import UNIT_SYMBOLS

NESTED_TYPES = "types of nested values"
WRAPPER_PREDICATES = {
    SCHEMA + name
    for name in (
        "address",
        "aggregateRating",
        "geo",
        "nutrition",
        "offers",
        "priceSpecification",
        "reviewRating",
    )
}
"""Predicates whose object only groups further facts about the subject."""
_PRICES = {SCHEMA + name for name in ("price", "lowPrice", "highPrice", "minPrice", "maxPrice")}
_PAGE_PREDICATES = {SCHEMA + name for name in ("mainEntityOfPage", "potentialAction", "breadcrumb")}
_AMOUNTS = ("value", "minValue", "maxValue")
log = logging.getLogger(__name__)


def simplify_schema_org(document: Document) -> None:
    """Name each value node after its value and unit, and append currencies to prices."""
    unknown_codes: set[str] = set()
    amount_predicates = {SCHEMA + name for name in _AMOUNTS}
    nested_amounts: dict[str, bool] = {}
    for subject, facts in document.facts.items():
        _join_prices(document, subject)
        document.exclude_by_default(subject, _classify_fact)
        amounts = [value for predicate, value in facts if predicate in amount_predicates]
        if amounts and subject in document.referenced:
            nested_amounts[subject] = any(value in document.facts for value in amounts)
    # A MonetaryAmount can contain a QuantitativeValue, which must be named first.
    for node in sorted(nested_amounts, key=nested_amounts.__getitem__):
        _name_value_node(document, node, unknown_codes)
    if unknown_codes:
        codes = ", ".join(sorted(unknown_codes)[:8])
        log.warning("%s: unknown unit code(s) are shown unchanged: %s", document.path, codes)


def _classify_fact(predicate: str, value: Term) -> str | None:
    """Return the exclusion category of a fact about the web page, else None."""
    return "web page metadata" if predicate in _PAGE_PREDICATES else None


def _join_prices(document: Document, subject: str) -> None:
    """Append `priceCurrency` to the prices of `subject`, if it has exactly one currency."""
    facts = document.facts[subject]
    currencies = [fact for fact in facts if fact[0] == f"{SCHEMA}priceCurrency"]
    if len(currencies) != 1 or not any(predicate in _PRICES for predicate, _ in facts):
        return
    currency = format_term(document, currencies[0][1])
    del facts[currencies[0]]
    document.facts[subject] = {
        (
            predicate,
            Literal(f"{format_term(document, value)} {currency}")
            if predicate in _PRICES
            else value,
        ): line
        for (predicate, value), line in facts.items()
    }


def _name_value_node(document: Document, node: str, unknown_codes: set[str]) -> None:
    """Label `node` with its amount and unit, and remove the facts that the label replaces."""
    facts = document.facts[node]
    values = group_values(facts)

    def pop_text(name: str) -> str:
        """Remove the values of the schema.org property `name`, and return them as one text."""
        terms = values.pop(SCHEMA + name, [])
        for term in terms:
            del facts[SCHEMA + name, term]
        return ", ".join(format_term(document, term) for term in terms)

    inner_nodes = [term for term in values.get(f"{SCHEMA}value", []) if isinstance(term, str)]
    amount = pop_text("value") or _format_range(pop_text("minValue"), pop_text("maxValue"))
    unit = pop_text("unitText")
    code = pop_text("unitCode")
    currency = pop_text("currency")
    if code and not unit:
        unit = UNIT_SYMBOLS.get(get_local_name(code).upper(), code)
        if get_local_name(code).upper() not in UNIT_SYMBOLS:
            unknown_codes.add(code)
    for inner_node in inner_nodes:
        if inner_node in document.value_nodes:
            facts.update(document.facts.pop(inner_node, {}))
            if inner_unit := document.value_nodes[inner_node].unit:
                amount = amount.removesuffix(f" {inner_unit}")
                unit = inner_unit
    name = document.labels.get(node, "")
    is_quantity = any(
        term in (f"{SCHEMA}QuantitativeValue", f"{SCHEMA}MonetaryAmount")
        for term in values.get(TYPE, [])
    )
    if name and is_quantity:
        facts[f"{SCHEMA}name", Literal(name)] = min(facts.values(), default=1)
    relation = "" if is_quantity else name or pop_text("propertyID")
    parts = (amount, currency, "per" if currency and unit else "", unit)
    document.labels[node] = " ".join(filter(None, parts))
    document.value_nodes[node] = ValueNode(relation, unit)
    document.remove_facts(node, lambda predicate, _: NESTED_TYPES if predicate == TYPE else None)


def _format_range(minimum: str, maximum: str) -> str:
    """Return the text of a range, one of whose bounds may be empty."""
    if minimum and maximum:
        return minimum if minimum == maximum else f"{minimum} to {maximum}"
    return f"at least {minimum}" if minimum else f"at most {maximum}"
