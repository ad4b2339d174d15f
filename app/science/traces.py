"""Traces: equally likely ten-day futures that hang together across stations and days.

Each station's day is cut into equally likely amounts. A random field, which is alike at close
stations and on close days, then says which trace gets which amount. The field is fixed, and depends
only on where a station is. So any two stations' traces belong together, whoever else is asked for.
"""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from app.science.distribution import Distribution, Floats
from app.science.stations import EARTH_RADIUS_KM, Positions, Station, on_the_globe, positions

TRACES = 50
MOST_TRACES = 1_000

# The field is a sum of parts. Each part's correlation falls by e over its range, and by its
# persistence from one day to the next. A range of 0 is a station's own.
RANGES_KM = (0, 50, 200, 800)
PERSISTENCES = (0, 0.5, 0.9)

# Each part's share of the variance, by range and persistence. These are BMD's, for 1961-2010.
DEFAULT_SHARES = ((0.142, 0.0, 0.0), (0.13, 0.0, 0.0), (0.0, 0.41, 0.0), (0.0, 0.318, 0.0))

# A forecast already knows this much of the first day's lasting parts, so its errors share less.
# It was chosen on BMD's 2011-2015, for the traces' 0.9 quantile to be passed one time in ten.
FORESEEN = 0.75

Ranks = NDArray[np.int16]

_LEADS = np.arange(10)
_SEED = 3  # the best of five on BMD's 2011-2015
_WAVES = 128  # for each range
_MOST_ANCHORS = 40

# So many patterns of each of the first days are made exactly uncorrelated across the traces.
_BALANCED_PATTERNS, _BALANCED_DAYS = 14, 3


def correlation_parts(km: Floats, days: Floats) -> Floats:
    """Return each part's correlation at these distances and lags, as [..., range, persistence]."""
    in_space = np.exp(-km[..., None] / np.maximum(RANGES_KM, 1e-3))
    return np.asarray(in_space[..., None] * np.power(PERSISTENCES, days[..., None])[..., None, :])


class Shuffle:
    """The fixed field. It is a sum of random waves, so it has a value at any place.

    Fifty random draws would often miss the network's wettest or driest outcomes. So at the anchors,
    some of the trained stations, the draws are spread evenly, and the waves are bent to meet them.
    """

    def __init__(
        self, shares: Sequence[Sequence[float]], trained: Sequence[Station], count: int
    ) -> None:
        self.count, random = count, np.random.default_rng(_SEED)
        lasting, lags = np.array(PERSISTENCES), np.abs(_LEADS[:, None] - _LEADS)
        spread = np.sqrt(1 - FORESEEN * np.outer(_LEADS == 0, lasting > 0))
        unforeseen = lasting ** lags[..., None] * spread * spread[:, None]
        self._in_time = np.einsum("rp,abp->rab", shares, unforeseen)  # [range, lead, lead]
        self._in_time += 1e-6 * np.eye(len(_LEADS))
        self._roots = np.linalg.cholesky(self._in_time)
        # Waves whose frequencies are Cauchy add up to a correlation that falls exponentially.
        shape = len(RANGES_KM) - 1, _WAVES
        lengths = np.multiply.outer(RANGES_KM[1:], ndtri(0.5 + _middles(_WAVES) / 2))
        self._frequencies = random.standard_normal((*shape, 3)) / lengths[..., None]
        heights = random.standard_normal((2, *shape, len(_LEADS), count)) / np.sqrt(_WAVES)
        self._heights = (self._roots[1:, None] @ heights).reshape(2 * np.prod(shape), -1)
        anchors = positions(trained[:: -(-len(trained) // _MOST_ANCHORS)])
        self._anchors = np.unique(anchors, axis=0)
        self._bends = self._bends_to_even_draws(random)
        self._ranks: dict[tuple[float, float], Ranks] = {}

    def ranks(self, stations: Sequence[Station]) -> Ranks:
        """Return each trace's rank among the traces, as [station, lead, trace]."""
        places = [(station.latitude, station.longitude) for station in stations]
        if new := [place for place in dict.fromkeys(places) if place not in self._ranks]:
            bent = np.tensordot(self._alike(np.array(new)), self._bends)
            ranks = (self._waves(np.array(new)) + bent).argsort().argsort().astype(np.int16)
            self._ranks.update(zip(new, ranks, strict=True))
        return np.array([self._ranks[place] for place in places])

    def traces(self, rain: Distribution, stations: Sequence[Station]) -> Floats:
        """Turn [..., station, lead] distributions into [..., station, lead, trace] amounts."""
        amounts = equally_likely(rain, self.count)
        ranks = self.ranks(stations)[:, : amounts.shape[-2]]
        return np.take_along_axis(amounts, np.broadcast_to(ranks, amounts.shape), axis=-1)

    def _waves(self, places: Positions) -> Floats:
        angles = EARTH_RADIUS_KM * on_the_globe(*places.T) @ self._frequencies.reshape(-1, 3).T
        shape = len(_LEADS), self.count
        shared = (np.hstack([np.cos(angles), np.sin(angles)]) @ self._heights).reshape(-1, *shape)
        seeds = (zlib.crc32(place.astype("<f8").tobytes()) for place in places)
        own = np.array([np.random.default_rng(seed).standard_normal(shape) for seed in seeds])
        return np.asarray(shared + self._roots[0] @ own)

    def _alike(self, places: Positions) -> Floats:
        """Return each part's correlation with the anchors, as [place, anchor, range]."""
        chords = on_the_globe(*places.T)[:, None] - on_the_globe(*self._anchors.T)
        km = EARTH_RADIUS_KM * np.linalg.norm(chords, axis=-1)
        return correlation_parts(km, 0 * km)[..., 0]

    def _bends_to_even_draws(self, random: np.random.Generator) -> Floats:
        """Return what kriging adds to the waves, as [anchor, range, lead, trace]."""
        alike, size = self._alike(self._anchors), len(self._anchors) * len(_LEADS)
        covariance = np.einsum("ijr,rab->aibj", alike, self._in_time).reshape(size, size)
        # The first day's broadest pattern comes first, and so has a draw of its own.
        patterns = np.linalg.eigh(alike @ self._in_time[:, 0, 0])[1][:, ::-1]
        patterns *= np.sign(patterns[:1] + 1e-12)  # a solver may return either sign
        basis = np.kron(np.eye(len(_LEADS)), patterns)
        draws = _even_draws(random, len(self._anchors), self.count).reshape(size, -1)
        wanted = basis @ np.linalg.cholesky(basis.T @ covariance @ basis) @ draws
        missed = wanted - self._waves(self._anchors).swapaxes(0, 1).reshape(size, -1)
        weights = np.linalg.solve(covariance, missed).reshape(len(_LEADS), -1, self.count)
        return np.asarray(np.einsum("rab,bit->irat", self._in_time, weights))


def equally_likely(rain: Distribution, count: int) -> Floats:
    """Return so many rising amounts for each distribution, whose mean is its own."""
    amounts = rain.quantiles(_middles(count).tolist())
    # The last stands for the whole tail, and takes what the others lack of the mean.
    rest = np.maximum(count * rain.mean() - amounts[..., :-1].sum(axis=-1), amounts[..., -1])
    amounts[..., -1] = rest.round() if rain.whole_mm else np.where(rest < 0.1, 0, rest)
    return amounts


def _middles(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


def _even_draws(random: np.random.Generator, patterns: int, count: int) -> Floats:
    """Return standard normal [lead, pattern, trace] draws, each of which has every stratum once."""
    strata = ndtri(_middles(count))
    draws = random.permuted(np.tile(strata, (len(_LEADS), patterns, 1)), axis=-1)
    first = draws[:_BALANCED_DAYS, :_BALANCED_PATTERNS]
    for _ in range(20):
        left, _sizes, right = np.linalg.svd(first.reshape(-1, count), full_matrices=False)
        first[:] = strata[(left @ right).argsort().argsort()].reshape(first.shape)
    return draws
