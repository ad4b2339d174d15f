"""`brishti`."""

import gc

# Python's default, 700, has the collector walk the libraries again and again as they load.
YOUNG_OBJECTS = 50_000


def main() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    from app import terminal  # noqa: PLC0415
    from app.cli.commands import commands  # noqa: PLC0415

    terminal.run(commands)
