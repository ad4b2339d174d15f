import pytest

from app.errors import InvalidError
from app.imports.readers.files import read_files
from app.imports.readers.options import OptionNeededError, ReadOptions
from app.science.stations import Register
from tests.helpers import REGISTER, moment, station

NOW = moment("2024-07-01T07:00+06:00")
GAUGES = Register(
    [
        *REGISTER,
        station(id="haor", name="Haor", rain_day_hour=6, aliases=["CL127", "00455002"]),
        station(id="lakeside", name="Lakeside", timezone="America/Toronto", rain_day_hour=8),
    ]
)


class Files:
    """Reads a file's content with the options given."""

    def __init__(self, folder):
        self.folder = folder

    def archive(self, *contents, **options):
        paths = [self.folder / f"file{n or ''}" for n in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_files(paths, GAUGES, NOW, ReadOptions(**options))

    def values(self, *contents, field="rain_mm", **options):
        rows = self.archive(*contents, **options).readings.rows()
        return {f"{id_} {day}": value for id_, day, name, value in rows if name == field}

    def advice(self, content, **options):
        """The options that a refusal suggests."""
        with pytest.raises(OptionNeededError) as refusal:
            self.archive(content, **options)
        return refusal.value.options

    def refusal(self, content, **options):
        with pytest.raises(InvalidError) as refusal:
            self.archive(content, **options)
        return str(refusal.value)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return Files(tmp_path_factory.mktemp("files"))
