"""Checks on all of an import's values together, so that files that disagree are caught too."""

import numpy as np

from app.errors import InvalidError
from app.imports.readers.archive import Archive, ArchivePart
from app.imports.readers.options import Hints
from app.observations.bounds import impossible
from app.observations.merging import Provenance, statement_keys
from app.science.readings import station_days
from app.science.variables import RAIN, SO_FAR


def set_aside_impossible(archive: Archive, hints: Hints) -> None:
    """Sources are checked apart, since a worse one that differs only gives way."""
    had_rain = [any(each.name == RAIN for each in sheet.values) for sheet in archive.sheets]
    ranks = np.array([sheet.source.rank for sheet in archive.sheets])
    for whole in archive.by_station():
        for rank in np.unique(ranks):
            part = whole.at(ranks[whole.sheet] == rank) if np.ptp(ranks) else whole
            archive.take_out(part, impossible(part.readings, hints.register, hints.now), "rejected")
    for sheet, rain in zip(archive.sheets, had_rain, strict=True):
        if not rain or sheet.has_values([RAIN, SO_FAR]) or not sheet.has_values():
            continue
        # Rain that only disagrees with another row's has been read.
        for note in sheet.notes.listed:
            if note.what == RAIN and "different values" not in note.cause:
                raise InvalidError(f"{sheet.name}: none of its rain can be used, as in {note}")


def require_values(archive: Archive, *, blanks_count: bool) -> None:
    blanks = blanks_count and any(s.blank is not None and s.blank.any() for s in archive.sheets)
    if not (blanks or archive.logs or any(sheet.has_values() for sheet in archive.sheets)):
        first = (f"no value can be used; the first fault is {note}" for note in archive.set_aside)
        raise InvalidError(next(first, f"{archive.sheets[0].name}: it holds no values"))


def drop_outranked(archive: Archive) -> None:
    """Take out the values that another of the import's sources gives better."""
    if len({sheet.source for sheet in archive.sheets}) == 1:
        return
    ranks = np.array([sheet.source.rank for sheet in archive.sheets])
    for part in archive.by_station():
        rank, keys = ranks[part.sheet], statement_keys(part.readings, part.readings.station_ids())
        # A day holds readings or model output, never both.
        days, modelled = station_days(keys), rank == Provenance.MODEL.rank
        worse = modelled & np.isin(days, days[~modelled])
        worse |= (rank == Provenance.RELAY.rank) & np.isin(
            keys, keys[rank == Provenance.GAUGE.rank]
        )
        cause = "the import has a better source for it"
        archive.take_out(part, dict.fromkeys(np.flatnonzero(worse).tolist(), cause), "kept")


def add_gaps(archive: Archive) -> None:
    """Give each blank of rain as a missing value, unless the import has that day's rain."""
    for sheet in archive.sheets:
        sheet.add_gaps()
    for part in archive.by_station():
        keys = statement_keys(part.readings, part.readings.station_ids())
        gaps = np.isnan(part.readings.value)
        _erase(archive, part.at(gaps & np.isin(keys, keys[~gaps])))


def _erase(archive: Archive, part: ArchivePart) -> None:
    for number in np.unique(part.sheet).tolist():
        archive.sheets[number].values[-1].values[part.row[part.sheet == number]] = np.nan
