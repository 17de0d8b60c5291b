"""Generates graphs in model-written domains that WebNLG lacks. `dev` and `test` share none."""

import re
from dataclasses import dataclass
from random import Random

from g2t_core.graph import Graph, Triple

GRAPH_SIZES = (8, 12, 20, 35, 50)
_SYLLABLES = ("bar", "cor", "del", "fen", "gal", "hol", "kes", "lin", "mar", "nor", "ros", "tor")
_ENDINGS = ("a", "by", "den", "er", "ford", "is", "ley", "on", "ton", "wick")


@dataclass(frozen=True)
class Domain:
    """A root entity with attributes, which links to any number of members with their own.

    In a pattern, `@` is an invented word, `#` a digit from 1 to 9, and `|` separates choices.
    """

    root: str
    attributes: dict[str, str]
    member_relation: str
    member: str
    member_attributes: dict[str, str]


DOMAINS = {
    "dev": [
        Domain(
            "@ Hotel",
            {
                "city": "Porto|Tallinn|Graz",
                "number of rooms": "1##",
                "opening date": "201#-0#-1#",
                "owner": "@ Group",
                "check-in time": "1#:30",
                "guest rating": "#.#",
                "breakfast price": "€1#.50",
                "distance to airport": "2# km",
                "pets allowed": "yes|no",
            },
            "restaurant",
            "@ Kitchen",
            {"chef": "@ @", "cuisine": "Thai|Basque|Nordic", "seats": "##", "menu price": "€##"},
        ),
        Domain(
            "@ Wind Farm",
            {
                "operator": "@ Energy",
                "capacity": "### MW",
                "commissioning year": "201#",
                "construction cost": "$#.# billion",
                "water depth": "3# m",
                "sea": "Baltic Sea|Irish Sea",
                "output change": "-#.#%",
                "grid voltage": "2## kV",
            },
            "turbine",
            "@ T##",
            {"hub height": "1## m", "supplier": "@ Works", "last inspection": "202#-0#-2#"},
        ),
    ],
    "test": [
        Domain(
            "@ Vineyard",
            {
                "region": "Douro|Mosel|Mendoza",
                "area": "## hectares",
                "winemaker": "@ @",
                "founding year": "18##",
                "soil": "slate|limestone|granite",
                "annual production": "##,#00 bottles",
                "rainfall": "### mm",
                "lowest temperature": "-# °C",
            },
            "wine",
            "@ Reserve",
            {
                "grape": "Riesling|Malbec|Syrah|Merlot",
                "vintage": "201#",
                "alcohol content": "1#.#%",
                "price": "$##.99",
            },
        ),
        Domain(
            "@ Hospital",
            {
                "director": "@ @",
                "number of beds": "###",
                "annual budget": "£### million",
                "accreditation date": "201#-0#-2#",
                "average stay": "#.# days",
                "phone number": "555-01##",
                "town": "@",
                "emergency department": "yes|no",
            },
            "clinic",
            "@ Clinic",
            {
                "specialty": "cardiology|oncology|neurology|dermatology",
                "head physician": "@ @",
                "waiting time": "## days",
            },
        ),
        Domain(
            "@DB",
            {
                "developer": "@ Labs",
                "licence": "Apache License 2.0|MIT License",
                "programming language": "Rust|Erlang",
                "latest version": "#.#.#",
                "release date": "202#-0#-1#",
                "download size": "## MB",
                "default port": "####",
                "operating system": "Linux|FreeBSD",
                "contributors": "###",
            },
            "plugin",
            "@ Connector",
            {"maintainer": "@ @", "downloads": "##,###", "open issues": "##"},
        ),
        Domain(
            "@ Cycles",
            {
                "headquarters": "Utrecht|Girona|Bristol",
                "founder": "@ @",
                "revenue": "€##.# million",
                "number of shops": "##",
                "return period": "30 days|14 days",
            },
            "product",
            "@ R##",
            {
                "frame material": "aluminium|carbon fibre|steel|titanium",
                "weight": "1#.# kg",
                "gears": "1#",
                "colour": "teal|orange|matte black|ivory",
                "price": "€#,#99",
                "article number": "BK-####",
            },
        ),
    ],
}


def generate_domain_graphs(split: str) -> list[Graph]:
    """Return one graph for each domain of `split` and each of `GRAPH_SIZES`."""
    rng = Random(split)
    return [_generate_graph(domain, size, rng) for domain in DOMAINS[split] for size in GRAPH_SIZES]


def _generate_graph(domain: Domain, size: int, rng: Random) -> Graph:
    """Return a graph of `size` triples."""
    root = _fill_pattern(domain.root, rng)
    triples = _generate_attributes(root, domain.attributes, rng)
    while len(triples) < size:
        member = _fill_pattern(domain.member, rng)
        if all(member != head for head, _, _ in triples):
            triples.append((root, domain.member_relation, member))
            triples += _generate_attributes(member, domain.member_attributes, rng)
    return Graph(tuple(triples[:size]))


def _generate_attributes(head: str, patterns: dict[str, str], rng: Random) -> list[Triple]:
    """Return one triple for each relation in `patterns`."""
    return [(head, relation, _fill_pattern(pattern, rng)) for relation, pattern in patterns.items()]


def _fill_pattern(pattern: str, rng: Random) -> str:
    """Return a random value that matches `pattern`."""

    def draw_replacement(match: re.Match[str]) -> str:
        """Return a digit for `#`, and a word for `@`."""
        if match[0] == "#":
            return str(rng.randint(1, 9))
        return (rng.choice(_SYLLABLES) + rng.choice(_ENDINGS)).title()

    return re.sub("[#@]", draw_replacement, rng.choice(pattern.split("|")))
