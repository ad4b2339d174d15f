"""Which features each kind of member is given."""

from collections.abc import Sequence

from app.science.features import ALL_VIEWS, CONTRASTS, REBASED, SETTING, WEEK, WET

MAIN_VIEWS = ("own", "near", "region", "north", "south", "east", "west")
FAR_VIEWS = tuple(view for view in ALL_VIEWS if view.startswith("far_"))
CLOSE_VIEWS = tuple(view for view in ALL_VIEWS if view.startswith("close_"))


def compact(variables: Sequence[str]) -> list[str]:
    """The latest day, for members whose cost or error grows with each feature."""
    by_series = [
        *(f"{view}.d0" for view in (*MAIN_VIEWS, *FAR_VIEWS)),
        *("near.change", "region.change", "region.week", "filled", *CONTRASTS),
    ]
    return [
        *(f"{series}.{name}" for series in _series(variables) for name in by_series),
        *(f"{WET}.{view}.d0" for view in ("near", "region")),
        *(f"{variable}.{name}" for variable in variables for name in ("normal", "value")),
        *SETTING,
    ]


def wide(variables: Sequence[str]) -> list[str]:
    by_series = [
        *(f"{view}.{stat}" for view in MAIN_VIEWS for stat in ("d1", "d2", "week", "change")),
        *(f"{view}.{stat}" for view in FAR_VIEWS for stat in ("d1", "change")),
        *(f"{view}.d0" for view in CLOSE_VIEWS),
        *(f"{view}.weight" for view in ("own", "near", "region")),
    ]
    return _once(
        *compact(variables),
        *(f"{series}.{name}" for series in _series(variables) for name in by_series),
        *(f"{WET}.{view}.d0" for view in (*MAIN_VIEWS, *FAR_VIEWS)),
        *(f"{variable}.spread" for variable in variables),
    )


def channels(variables: Sequence[str]) -> list[str]:
    """What a sequence holds for each day. Add a window to make a feature's name."""
    views = [MAIN_VIEWS, *[MAIN_VIEWS[:3]] * (len(variables) - 1)]
    pairs = zip(_series(variables), views, strict=True)
    return [f"{series}.{view}" for series, its_views in pairs for view in its_views]


def sequence(variables: Sequence[str]) -> list[str]:
    """By day, oldest first, and then by channel."""
    return [f"{channel}.{day}" for day in reversed(WEEK) for channel in channels(variables)]


def everything(variables: Sequence[str]) -> list[str]:
    return _once(*wide(variables), *sequence(variables))


def _series(variables: Sequence[str]) -> list[str]:
    return [variables[0], *(name + REBASED for name in variables[1:])]


def _once(*names: str) -> list[str]:
    return list(dict.fromkeys(names))
