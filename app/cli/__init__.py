"""`brishti`."""

import gc
import os

# Python's default, 700, has the collector walk the libraries again and again as they load.
YOUNG_OBJECTS = 50_000


def main() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    # Matrices here are small, and threads that spin beside a busy core slow them many times over.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from app import terminal  # noqa: PLC0415
    from app.cli.commands import commands  # noqa: PLC0415

    terminal.run(commands)
