import os
import socket
import threading
from contextlib import ExitStack, contextmanager
from datetime import date

import httpx
import pytest
import uvicorn
from hypothesis import settings as hypothesis_settings

from app.jobs.process import prepare_jobs
from app.jobs.worker import Worker
from app.main import create_app
from app.models.bundle import SHIPPED_BUNDLE, load_bundle
from app.places.register import open_runtime
from app.platform.settings import Settings
from app.science.simulator import simulate
from tests.harness import postgres, processes
from tests.helpers import ADMIN_KEY, STATIONS, Clock, Service

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
hypothesis_settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest file goes first, or one process would still be at it when the rest had ended."""
    items.sort(key=lambda item: item.path.name != "test_training.py")


@pytest.fixture(autouse=True)
def _no_developer_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("BRISHTI_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def cluster():
    programs = postgres.find_programs()
    if programs is None:
        pytest.skip("PostgreSQL's server is not installed")
    with postgres.running_cluster(programs) as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    """The settings of an empty store, as environment variables."""
    settings = {"BRISHTI_HOME": str(tmp_path / "home"), "BRISHTI_ADMIN_KEY": ADMIN_KEY}
    if request.param == "postgresql":
        settings["BRISHTI_DATABASE_URL"] = request.getfixturevalue("cluster").new_database()
    return settings


@pytest.fixture
def clock():
    return Clock("2022-06-16T07:00+06:00")


@contextmanager
def _running(runtime):
    prepare_jobs(runtime)
    config = uvicorn.Config(
        app := create_app(runtime), log_level="warning", ws="none", date_header=False
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener, Worker(runtime).running():
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            assert processes.eventually(lambda: server.started or not thread.is_alive())
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
            with (
                httpx.Client(base_url=url, headers=headers, timeout=60, verify=False) as admin,
                httpx.Client(base_url=url, timeout=60, verify=False) as anyone,
            ):
                yield Service(runtime, app.state.monitor, admin, anyone)
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def start(store, clock):
    """Starts a real server on the test's store and clock. Call it twice for two replicas."""
    with ExitStack() as stack:

        def started(**options):
            given = {name.removeprefix("BRISHTI_").lower(): v for name, v in store.items()}
            return stack.enter_context(_running(open_runtime(Settings(**given | options), clock)))

        yield started


@pytest.fixture
def service(start):
    return start()


@pytest.fixture
def brishti(store):
    return lambda *arguments: processes.run("brishti", *arguments, settings=store)


@pytest.fixture(scope="session")
def bundle():
    return load_bundle(SHIPPED_BUNDLE)


@pytest.fixture(scope="session")
def monsoon():
    """Simulated days on both sides of the clock's."""
    return simulate(STATIONS, date(2022, 5, 20), date(2022, 6, 30), seed=1)


@pytest.fixture
def visitor():
    """A browser of its own at a service, signed in with a key if one is given."""
    clients = []

    def visiting(service, key=ADMIN_KEY):
        client = httpx.Client(
            base_url=service.anyone.base_url, headers={"Accept": "text/html"}, verify=False
        )
        clients.append(client)
        key = key["Authorization"].split()[1] if isinstance(key, dict) else key
        assert not key or client.post("/console/sign-in", data={"key": key}).status_code == 303
        return client

    yield visiting
    for client in clients:
        client.close()
