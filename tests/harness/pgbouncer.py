"""PgBouncer in transaction mode, in front of a throwaway cluster and reached through a socket."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.harness.postgres import Cluster
from tests.harness.processes import eventually

PORT = 6432  # only names the socket


def find_program() -> str | None:
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


@contextmanager
def pooling(cluster: Cluster, url: str) -> Iterator[str]:
    """Yield the address of the same database, by way of the pool."""
    folder, database = cluster.folder, urlsplit(url).path.lstrip("/")
    (settings := folder / "pgbouncer.ini").write_text(
        f"[databases]\n{database} = host={folder} user=brishti\n"
        f"[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = {PORT}\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n"
    )
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with subprocess.Popen([str(find_program()), "--quiet", settings], user=user) as pool:
        try:
            eventually((folder / f".s.PGSQL.{PORT}").exists)
            yield f"{url}&port={PORT}"
        finally:
            pool.terminate()
