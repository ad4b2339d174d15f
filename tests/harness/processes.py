"""Brishti's commands as processes of their own."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TypeVar

import httpx

T = TypeVar("T")

SCRIPTS = Path(sys.executable).parent


def environment(settings: Mapping[str, str]) -> dict[str, str]:
    """With no setting of the developer's, which could point at a real store."""
    return {k: v for k, v in os.environ.items() if not k.startswith("BRISHTI_")} | dict(settings)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def eventually(check: Callable[[], T], seconds: float = 30) -> T:
    """The first true result. The deadline catches a hang, and is no measure of speed."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not so after {seconds} s")
        time.sleep(0.01)
    return result


def run(
    program: str, *arguments: object, settings: Mapping[str, str]
) -> subprocess.CompletedProcess[str]:
    command = [str(SCRIPTS / program), *map(str, arguments)]
    env = environment(settings)
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    url: str
    log: Path

    def kill(self) -> None:
        """kill -9, for its workers too."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def answers(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"the server stopped:\n{self.log.read_text()}")
        try:
            return httpx.get(f"{self.url}/healthz", verify=False).status_code < 500
        except httpx.TransportError:
            return False


@contextmanager
def serving(
    settings: Mapping[str, str],
    *options: str,
    command: Sequence[str] = (str(SCRIPTS / "brishti"), "serve"),
    cwd: Path | None = None,
) -> Iterator[Server]:
    port = free_port()
    with NamedTemporaryFile() as log:
        process = subprocess.Popen(
            [*command, "--port", str(port), *options],
            env=environment(settings),
            cwd=cwd,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        server = Server(process, f"http://127.0.0.1:{port}", Path(log.name))
        try:
            eventually(server.answers, 90)
            yield server
        finally:
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                server.kill()
                raise
