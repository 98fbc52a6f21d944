import pyarrow as pa
import pytest

from bin2sql.sources.files.delimited import DelimitedFiles
from bin2sql.wording import on_command_line
from tests.sources.opening import open_source


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def columns():
    """Every column of some files, as Python values. `known` holds a spec's types."""

    def read(path, known=None, **options):
        with open_source(path, known, **options) as source:
            return pa.concat_tables(source.batches(source.names)).to_pydict()

    return read


@pytest.fixture(autouse=True)
def _messages_name_flags():
    """The messages about files are asserted as the command line prints them."""
    with on_command_line():
        yield


@pytest.fixture(params=["stored", pytest.param("parsed", marks=pytest.mark.variant)])
def short_and_long(request, monkeypatch):
    """A long CSV file is parsed as it is read, and must give what its stored cells would."""
    if request.param == "parsed":
        monkeypatch.setattr("bin2sql.sources.files.delimited._COLUMN_BYTES", 0)


@pytest.fixture
def no_second_reading(monkeypatch):
    """Take CSV files for long ones, and fail if their cells are stored as text after all."""
    store = DelimitedFiles.store

    def store_parsed(files, parsers):
        assert parsers
        return store(files, parsers)

    monkeypatch.setattr("bin2sql.sources.files.delimited._COLUMN_BYTES", 0)
    monkeypatch.setattr(DelimitedFiles, "store", store_parsed)
