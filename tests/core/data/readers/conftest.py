import pytest

from g2t_core.data.readers import read_examples
from g2t_core.errors import UserError


@pytest.fixture
def parse_file(tmp_path):
    """A function that writes a file and returns its examples."""

    def write_and_read(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_examples(path))

    return write_and_read


@pytest.fixture
def get_error_message(parse_file, tmp_path):
    """A function that writes an invalid file and returns its error, with a relative path."""

    def read_invalid_file(name, content):
        with pytest.raises(UserError) as error_info:
            parse_file(name, content)
        return str(error_info.value).removeprefix(f"{tmp_path}/")

    return read_invalid_file
