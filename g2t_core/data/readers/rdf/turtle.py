"""Parses Turtle, keeping the statement order and lexical forms that rdflib's graphs lose.

N-Triples is a subset of Turtle. Parsing never opens a URL.
"""

import re
from collections.abc import MutableSequence
from pathlib import Path
from typing import Any

import rdflib
from rdflib.compat import decodeUnicodeEscape
from rdflib.plugins.parsers.notation3 import BadSyntax, RDFSink, SinkParser
from rdflib.term import Identifier, URIRef

from g2t_core.data import limits
from g2t_core.data.readers.rdf.document import Document, Literal
from g2t_core.data.readers.rdf.namespaces import XSD
from g2t_core.data.readers.rdf.sink import BASE_IRI, add_triple
from g2t_core.data.readers.text_io import make_line_error, read_numbered_lines
from g2t_core.errors import UserError


def parse_turtle(path: Path) -> Document:
    """Parse a Turtle or N-Triples file."""
    parser = _Parser(Document(path))
    text = "".join(line for _, line in read_numbered_lines(path)) + "\n"
    cause: object
    try:
        parser.loadBuf(text)
    except BadSyntax as error:
        parser.advance_to(text, min(error._i, len(text.rstrip())))
        cause = f"not Turtle: {error._why}"
    except UserError as error:
        cause = error
    except Exception:  # rdflib raises arbitrary errors for input such as a truncated file.
        cause = "not Turtle: the statement is malformed or unfinished"
    else:
        parser.document.prefixes.update(parser._bindings)
        return parser.document
    raise make_line_error(path, parser.line, cause)


class _Sink(RDFSink):
    """Adds the parsed statements to the parser's document, without normalizing terms."""

    def __init__(self, parser: "_Parser") -> None:
        super().__init__(rdflib.Graph())
        self._parser = parser

    def newSymbol(self, *args: str) -> URIRef:
        # URIRef's constructor logs a warning for every IRI with a space or a quote.
        return str.__new__(URIRef, args[0])

    def newLiteral(self, s: str, dt: str | None, lang: str | None) -> Any:
        # rdflib's Literal would normalise "007" to "7".
        return Literal(s, lang or "", str(dt or ""))

    def makeStatement(self, quadruple: tuple[Any, ...], why: object = None) -> None:
        predicate, subject, value = (
            term if isinstance(term, Literal) else self.normalise(None, term)
            for term in quadruple[1:]
        )
        add_triple(self._parser.document, (subject, predicate, value), self._parser.line)


class _Parser(SinkParser):
    """rdflib's Turtle parser, with exact line numbers, size limits and lexical forms."""

    def __init__(self, document: Document) -> None:
        super().__init__(_Sink(self), baseURI=BASE_IRI, turtle=True)
        self.document = document
        self.line = 1
        self._statement_start = self._index = self._depth = 0

    def advance_to(self, text: str, index: int) -> None:
        """Update `line` to the line of `text[index]`. rdflib's line counter overcounts."""
        if index > self._index:
            self.line += text.count("\n", self._index, index)
            self._index = index

    def directiveOrStatement(self, argstr: str, h: int) -> int:
        self._statement_start = h
        self.advance_to(argstr, h)
        return super().directiveOrStatement(argstr, h)

    def node(
        self, argstr: str, i: int, res: MutableSequence[Any], subjectAlready: Any = None
    ) -> int:
        limits.check_nesting(self._depth, limits.MAX_RDF_NESTING)
        self._depth += 1
        end = super().node(argstr, i, res, subjectAlready)
        self._depth -= 1
        return end

    def strconst(self, argstr: str, i: int, delim: str) -> tuple[int, str]:
        """Return the end index and the value of the string literal that starts at `i`.

        rdflib's implementation takes quadratic time in the number of escapes.
        """
        plain = rf"[^\\\n{delim}]" if len(delim) == 1 else rf"(?!{delim}(?!{delim[0]}))[^\\]"
        match = re.compile(rf"((?:{plain}|\\.)*+){delim}").match(argstr, i)
        if not match:
            self.advance_to(argstr, i)
            raise UserError("not Turtle: a quote is never closed")
        return match.end(), decodeUnicodeEscape(match[1])

    def nodeOrLiteral(self, argstr: str, i: int, res: MutableSequence[Any]) -> int:
        end = super().nodeOrLiteral(argstr, i, res)
        if end >= 0:
            limits.check_size(end - self._statement_start)
            self.advance_to(argstr, end)
            if not isinstance(res[-1], Identifier | tuple):
                bare_value = argstr[self.skipSpace(argstr, i) : end]  # A number or a boolean.
                res[-1] = Literal(bare_value, datatype=f"{XSD}anySimpleType")
        return end
