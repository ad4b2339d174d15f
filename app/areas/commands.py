"""The `brishti areas` commands."""

from pathlib import Path
from typing import Annotated

import typer

from app import terminal
from app.areas.register import add_areas, current_areas
from app.areas.schemas import AreaItem
from app.imports.readers.sources import naming
from app.places.register import open_runtime
from app.platform.settings import load_settings

commands = terminal.command_line("Add catchments and other areas, and list them.")


@commands.command("import")
def import_areas(
    file: Annotated[Path, typer.Argument(help="GeoJSON polygons, in degrees.")],
    name_field: Annotated[str | None, typer.Option(help="The property that names each.")] = None,
    rain_day_hour: Annotated[
        int | None, typer.Option(min=0, max=23, help="Use the gauges that are read at this hour.")
    ] = None,
) -> None:
    """Add an area for each feature. Any fault adds none."""
    runtime = open_runtime(load_settings())
    with naming(file):
        added = add_areas(runtime, file.read_bytes(), name_field, rain_day_hour)
    typer.echo("\n".join(map(_line, added)))


@commands.command("list")
def list_areas() -> None:
    """Show each area, and how well gauges cover it."""
    areas = current_areas(open_runtime(load_settings()))
    typer.echo("\n".join(_line(areas.item(id_)) for id_ in areas.definitions))


def _line(area: AreaItem) -> str:
    if not (cover := area.coverage):
        return f"{area.id:24} no gauge with a forecast"
    return f"{area.id:24} {len(cover.gauges)} gauges, {cover.mean_km:g} km away: {cover.rating}"
