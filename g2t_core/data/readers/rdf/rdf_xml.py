"""Parses RDF/XML with rdflib. Internal entities are expanded; external ones are refused."""

from pathlib import Path
from typing import Any
from xml.sax import InputSource, SAXParseException
from xml.sax.expatreader import ExpatParser

from rdflib.exceptions import ParserError
from rdflib.plugins.parsers.rdfxml import RDFXMLHandler

from g2t_core.data import limits
from g2t_core.data.readers.rdf.document import Document, Literal
from g2t_core.data.readers.rdf.namespaces import OWL
from g2t_core.data.readers.rdf.sink import BASE_IRI, GraphSink
from g2t_core.data.readers.text_io import make_line_error
from g2t_core.errors import UserError


def parse_rdf_xml(path: Path) -> Document:
    """Parse an RDF/XML file."""
    sink: Any = GraphSink(Document(path))
    parser = _Parser(namespaceHandling=1)
    parser.setContentHandler(_Handler(sink))
    source = InputSource(BASE_IRI)
    with path.open("rb") as file:
        source.setByteStream(file)
        try:
            parser.parse(source)
        except SAXParseException as error:
            line = error.getLineNumber() or 1
            raise make_line_error(path, line, f"bad XML: {error.getMessage()}") from None
        except UserError as error:
            raise make_line_error(path, sink.line, error) from None
        except (ParserError, LookupError, ValueError, TypeError) as error:
            raise make_line_error(path, sink.line, f"not RDF/XML: {error}") from None
    return sink.document


class _Parser(ExpatParser):
    """A SAX parser that buffers character data and rejects external entities."""

    def reset(self) -> None:
        super().reset()
        # rdflib concatenates the pieces of a text, which is quadratic in their number.
        self._parser.buffer_text = True  # type: ignore[attr-defined]

    def external_entity_ref(self, context: Any, base: Any, sysid: Any, pubid: Any) -> Any:
        raise UserError(f"the external entity {sysid!r} is never opened; write out its content")


class _Handler(RDFXMLHandler):
    """An RDF/XML handler that tracks lines, keeps lexical forms and raises `UserError`."""

    store: Any

    def startElementNS(self, name: Any, qname: Any, attrs: Any) -> None:
        self.store.line = self.locator.getLineNumber()
        limits.check_nesting(len(self.stack) - 1)
        if len(self.stack) == 2 and (name == (OWL, "Ontology") or not name[0]):
            raise UserError(f"the root element <{name[1]}> is not RDF/XML; export as RDF/XML")
        super().startElementNS(name, qname, attrs)

    def characters(self, content: str) -> None:
        element = self.current
        if element.data is None and element.char != self.literal_element_char:
            self._check_no_text(content)
        super().characters(content)

    def _check_no_text(self, text: str) -> None:
        """Raise `UserError` for text next to child elements or attributes; rdflib would drop it."""
        if text.strip():
            self.error(f"the text {text.strip()[:30]!r} is not the only value of a property")

    def skippedEntity(self, name: str) -> None:
        raise UserError(f"the entity {name!r} is not declared")

    def error(self, message: str) -> Any:
        raise UserError(f"not RDF/XML: {message}")

    def property_element_end(self, name: Any, qname: Any) -> None:
        element = self.current
        if element.data is not None and element.object is None:
            # rdflib's Literal would normalise "007" to "7".
            language = "" if element.datatype else element.language or ""
            element.object = Literal(element.data, language, element.datatype or "")
        elif element.data:
            self._check_no_text(element.data)
        super().property_element_end(name, qname)
