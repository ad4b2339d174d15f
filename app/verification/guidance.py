"""Gauges alone, each raw weather model and the blend, scored on the same cases."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from app.forecasts.archive import CUT_OFF
from app.forecasts.archive_queries import Archived
from app.guidance import storing
from app.models.fallback import LEADS
from app.models.guided import issue_times_s
from app.platform import state
from app.platform.database import Connection
from app.runtime import View
from app.science.distribution import Distribution, Floats
from app.science.raindays import Issue
from app.science.readings import to_days
from app.science.scores import DECILES, crps, ratio

_SCORED = ("blend", "gauges", "climatology", "raw")


class Comparison:
    def __init__(self) -> None:
        # By model and issue: [count or each of `_SCORED`, lead].
        self._sums: dict[tuple[str, Issue], Floats] = defaultdict(
            lambda: np.zeros((1 + len(_SCORED), LEADS))
        )

    def add(
        self,
        connection: Connection,
        view: View,
        entries: Sequence[Archived],
        curves: Distribution,
        rain_mm: Floats,
    ) -> None:
        """Add archived forecasts, with the rain that followed each as [entry, lead]."""
        ids, column = np.unique([entry.station_id for entry in entries], return_inverse=True)
        origins, row = np.unique(to_days([entry.origin for entry in entries]), return_inverse=True)
        days = origins[0].item(), origins[-1].item()
        if not (
            guidance := storing.load(connection, state.tokens(connection), ids.tolist(), *days)
        ):
            return
        network = view.forecaster.network
        targets = np.array([network.places[id_] for id_ in ids.tolist()])
        ours = crps(rain_mm[:, None], curves.quantiles(DECILES)).swapaxes(0, 1)
        for issue in Issue:
            # The archive holds each issue's last revision, with the runs that had come by then.
            moments_s = (
                issue_times_s(network, origins, targets, issue) + CUT_OFF.total_seconds() - 1
            )
            its = np.array([entry.issue == issue for entry in entries])[:, None]
            for model, signal in guidance.signals(origins, ids.tolist(), moments_s).items():
                said = signal.at((row, column))
                raw = crps(rain_mm, said.figures["deciles_mm"].astype(np.float64))
                counted = its & said.present & ~np.isnan(rain_mm + curves.log_reach[:, 0, :, 0])
                self._sums[model, issue] += np.where(counted, [counted, *ours, raw], 0).sum(axis=1)

    def rows(self) -> Iterator[dict[str, Any]]:
        for (model, issue), sums in sorted(self._sums.items()):
            for lead, (count, *errors) in enumerate(sums.T.tolist(), 1):
                by_name = dict(zip(_SCORED, errors, strict=True))
                usual = by_name.pop("climatology")
                if count:
                    yield (
                        {"model": model, "issue": issue, "lead": lead, "forecasts": count}
                        | {"climatology_crps_mm": ratio(usual, count)}
                        | {
                            f"{name}_skill": ratio(usual - error, usual)
                            for name, error in by_name.items()
                        }
                    )
