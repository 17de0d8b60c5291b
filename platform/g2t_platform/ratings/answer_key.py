"""The answer key, which maps each sheet row to its systems and is not sent to raters."""

from dataclasses import asdict, dataclass
from pathlib import Path

from g2t_core.errors import UserError
from g2t_platform.storage import open_storage
from g2t_platform.storage.records import encode_record, read_record

KEY_FILE = "key.json"
SHEETS_DIRECTORY = "sheets"
CRITERIA = {
    "fluency": "Does the text read naturally?",
    "grammar": "Is the text grammatical?",
    "authenticity": "Does the text say what the graph says, and nothing else?",
}
MIN_RATING = 1
MAX_RATING = 5


@dataclass(frozen=True)
class RatedText:
    """The text on one sheet row. The field names are keys in `key.json`."""

    graph: int
    """The index of its graph in the evaluated examples."""
    systems: list[str]
    """The names of all systems that generated this text for the graph."""
    text: str


@dataclass(frozen=True)
class AnswerKey:
    """The systems and texts of one study. The field names are keys in `key.json`."""

    systems: dict[str, str]
    """A description of each system's graphs and seeds, by system name."""
    entries: dict[str, RatedText]
    """The texts, by row id."""

    def save(self, directory: Path) -> None:
        """Write the key to `directory`."""
        (directory / KEY_FILE).write_bytes(encode_record(asdict(self)))

    @staticmethod
    def from_directory(directory: Path) -> "AnswerKey":
        """Load the key from `directory`. Raise `UserError` if it has none."""
        if directory.is_dir() and (
            key := read_record(open_storage(directory), KEY_FILE, AnswerKey)
        ):
            return key
        raise UserError(f"{directory} is not a directory that `g2t ratings export` wrote")
