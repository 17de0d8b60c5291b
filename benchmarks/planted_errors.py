"""Correct texts, and edits that plant nine kinds of error in them. All are model-written."""

from typing import NamedTuple

from g2t_core.graph import Graph

ERROR_KINDS = (
    *("digit", "unit", "sign", "currency", "magnitude"),
    *("swapped values", "swapped day and month", "negation", "invented claim"),
)


class Case(NamedTuple):
    """A graph, a correct text, and an (old, new) replacement for each of `ERROR_KINDS`."""

    graph: Graph
    text: str
    edits: tuple[tuple[str, str], ...]

    def plant_errors(self) -> dict[str, str]:
        """Return the text with one error, for each kind."""
        edits = zip(ERROR_KINDS, self.edits, strict=True)
        return {kind: self.text.replace(old, new) for kind, (old, new) in edits}


def _build_graph(head: str, attributes: dict[str, str]) -> Graph:
    """Return a graph with one triple for each of the `attributes` of `head`."""
    return Graph(tuple((head, relation, tail) for relation, tail in attributes.items()))


CASES = (
    Case(
        _build_graph(
            "Lorvane",
            {
                "dose": "25 mg",
                "storage temperature": "-8 °C",
                "price": "$14.50",
                "annual sales": "$2.3 billion",
                "approval date": "2014-03-09",
                "manufacturer": "Brask Pharma",
                "distributor": "Tellmark",
                "side effect": "headache",
            },
        ),
        "Lorvane is made by Brask Pharma and distributed by Tellmark. It was approved on "
        "9 March 2014. The dose is 25 mg, and it is stored at -8 °C. Lorvane costs $14.50 and has "
        "annual sales of $2.3 billion. It can cause headache.",
        (
            ("25 mg", "26 mg"),
            ("25 mg", "25 g"),
            ("-8", "8"),
            ("$14.50", "€14.50"),
            ("billion", "million"),
            (
                "Brask Pharma and distributed by Tellmark",
                "Tellmark and distributed by Brask Pharma",
            ),
            ("9 March", "3 September"),
            ("can cause", "does not cause"),
            ("headache.", "headache. It is safe for children."),
        ),
    ),
    Case(
        _build_graph(
            "Polara Chest 90",
            {
                "height": "85 cm",
                "width": "120 cm",
                "lowest temperature": "-24 °C",
                "price": "£349",
                "units sold": "1.2 million",
                "launch date": "2022-11-05",
                "country of origin": "Slovenia",
            },
        ),
        "The Polara Chest 90 is 85 cm high and 120 cm wide, and cools to -24 °C. It is made in "
        "Slovenia and was launched on November 5, 2022. It costs £349 and has sold 1.2 million "
        "units.",
        (
            ("£349", "£394"),
            ("85 cm", "85 mm"),
            ("-24", "24"),
            ("£", "$"),
            ("million", "billion"),
            ("85 cm high and 120 cm", "120 cm high and 85 cm"),
            ("November 5", "May 11"),
            ("is made", "is not made"),
            ("units.", "units, and it won a design award."),
        ),
    ),
    Case(
        _build_graph(
            "Hessel Marine",
            {
                "founder": "Ida Korsgaard",
                "chief executive": "Tomas Brel",
                "founding date": "1998-06-02",
                "headquarters": "Aalborg",
                "revenue": "410 million EUR",
                "revenue growth": "-3.2%",
                "quay length": "640 m",
            },
        ),
        "Hessel Marine was founded by Ida Korsgaard on 2 June 1998, and its chief executive is "
        "Tomas Brel. The company is based in Aalborg, where its quay is 640 metres long. Its "
        "revenue is €410 million, with a growth of -3.2%.",
        (
            ("3.2", "3.7"),
            ("metres", "feet"),
            ("-3.2", "3.2"),
            ("€410 million", "410 million dollars"),
            ("million", "billion"),
            (
                "Ida Korsgaard on 2 June 1998, and its chief executive is Tomas Brel",
                "Tomas Brel on 2 June 1998, and its chief executive is Ida Korsgaard",
            ),
            ("2 June", "6 February"),
            ("is based", "is not based"),
            ("3.2%.", "3.2%. Hessel Marine is the largest shipbuilder in Europe."),
        ),
    ),
)
