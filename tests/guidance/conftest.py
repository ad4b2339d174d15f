import pytest

from app.guidance import refitting
from app.guidance.files.reading import read_runs
from app.reports.intake import load_record
from app.science.simulator import LABEL
from tests.guidance.weather import TODAY, runs_by, season, store_runs
from tests.helpers import REGISTER, known


@pytest.fixture
def taught(service):
    """A service that has six weeks of simulated gauges, and of a skilful simulated model."""
    load_record(service.runtime, known(season().readings, TODAY, "2022-06-15"), LABEL)
    store_runs(service, runs_by("2022-06-16T07:00+06:00"))
    refitting.learn_if_due(service.runtime)
    service.monitor.finish_due_jobs()
    return service


@pytest.fixture
def read(tmp_path, clock):
    """Reads files from their bytes, for BMD's stations."""

    def reading(*contents, model=None):
        paths = [tmp_path / f"file-{n}" for n in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return read_runs(paths, REGISTER, model, clock())

    return reading
