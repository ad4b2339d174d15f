"""Running a study's steps, and keeping each one's findings so that a stopped run resumes."""

import hashlib
import time
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError
from sklearn.exceptions import ConvergenceWarning

from app.imports.readers.sources import expand, naming
from training.studies.report import REPORT_FILE, report_files
from training.studies.study import Findings, Request, Score, Step, Study

RESULTS_FILE = "results.json"


class _Finished(BaseModel):
    findings: Findings
    seconds: float


def run_study(study: Study, request: Request, out: Path, say: Callable[[str], None]) -> Path:
    """Gives the report's path."""
    steps = list(study.steps(request))
    for note in request.notes:
        say(note)
    kept = out / "steps" / _fingerprint(study, request)
    with naming(f"--out {out}"):
        kept.mkdir(parents=True, exist_ok=True)

    findings, seconds = Findings(), 0.0
    for number, step in enumerate(steps, 1):
        path = kept / f"{number}.json"
        finished = _earlier(path)
        say(f"[{number}/{len(steps)}] {step.label}{' (done earlier)' if finished else ''}")
        finished = finished or _finish(step, path)
        findings += finished.findings
        seconds += finished.seconds

    findings.scores = [_beside_published(score, study) for score in findings.scores]
    results = TypeAdapter(list[Score]).dump_json(findings.scores, indent=1).decode()
    files = report_files(study, request, findings, seconds) | {RESULTS_FILE: results + "\n"}
    for name, text in files.items():
        _write(out / name, text)
    return out / REPORT_FILE


def _fingerprint(study: Study, request: Request) -> str:
    """Of all that findings depend on, so that other data, options or code never reuse them."""
    digest = hashlib.sha256(f"{study.title} {request} {version('brishti')}".encode())
    given = expand([*request.files, *filter(None, [request.stations])])
    for path in (*given, *sorted(Path(__file__).parent.rglob("*.py"))):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:12]


def _earlier(path: Path) -> _Finished | None:
    try:
        return _Finished.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def _finish(step: Step, path: Path) -> _Finished:
    start = time.monotonic()
    with warnings.catch_warnings():
        # Training is cut short on purpose, and a process's length scale may rest on its bound.
        warnings.simplefilter("ignore", ConvergenceWarning)
        finished = _Finished(findings=step.run(), seconds=time.monotonic() - start)
    _write(path, finished.model_dump_json())
    return finished


def _beside_published(score: Score, study: Study) -> Score:
    if score.protocol != "paper" or score.station is not None:
        return score
    figures = study.published.get((score.variant, score.model), {})
    return score.model_copy(update={"published": figures.get(score.metric)})


def _write(path: Path, text: str) -> None:
    """Aside and then moved in, so that a stop leaves no half of a file."""
    path.parent.mkdir(exist_ok=True)
    aside = path.with_name(f"{path.name}.part")
    aside.write_text(text, encoding="utf-8")
    aside.replace(path)
