"""How good a solution is, from its residual at points that the solve did not use.

The error has two parts. What varies as fast as the features is about the weighted residual
itself. What the problem amplifies and spreads is sampled by solving again, with the same factors,
for random right sides as large as the residual. Noise of size one gives the problem's
stability constant in the same pass.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fenpde.algebra.linearised import Solved
from fenpde.arrays import Floats
from fenpde.attempt.task import Task
from fenpde.rows.collocation import Collocation
from fenpde.rows.equations import Batch, Carry, Join, Stated
from fenpde.rows.scales import peaks
from fenpde.rows.weights import Rows, require_finite
from fenpde.rows.zone import Zone
from fenpde.space.expansion import Expansion

SAMPLES = 4
# The probes: the error, in a later window the error with what it inherits, and unit noise.
_OWN, _TOTAL, _UNIT = slice(SAMPLES), slice(-2 * SAMPLES, -SAMPLES), slice(-SAMPLES, None)
# On generated problems the two parts together were at least 0.55 of the true error. The estimate
# that must be within the tolerance is MARGIN times the one that a solution reports.
MARGIN = 1.6
_LOCAL_SAFETY, _SPREAD_SAFETY = 2.0, 3.0
# Past this stability one mode holds the error, and a few samples of one number can all be small.
_ONE_MODE, _ONE_MODE_SAFETY = 1e8, 4.0


@dataclass
class Residual:
    batch: Batch
    rows: Rows
    raw: Floats  # the largest magnitude over the functions, each scaled to the same size


def _run_names(batch: Batch) -> Iterator[Hashable]:
    return ((batch.equation, *zones) for zones in zip(*batch.sites.zones.values(), strict=True))


class Assessment:
    def __init__(
        self,
        task: Task,
        solved: Solved,
        fresh: Collocation,
        tol: float,
        floor: Floats,
        rng: np.random.Generator,
    ) -> None:
        """`floor` holds sizes that the components are known to reach elsewhere."""
        self.task, self.solved, self.fresh = task, solved, fresh
        model, self._data_weight = task.system.model, task.data_weight
        self.observed = fresh.observe(solved.expansion)
        sizes = peaks(model, self.observed)
        self.magnitudes: Floats = sizes.max(axis=1)
        relative = (sizes / (self.magnitudes[:, None] + 1e-300)).max(axis=0)
        self.amplitudes = np.where(relative > 0, relative, 1.0)[:, None] * task.leniency
        self.residuals = [self.measure(batch) for batch in fresh.batches]
        self.probes = solved.linearised.elimination.respond_to_noise(self._noise(rng), SAMPLES, rng)
        self._probed = peaks(model, fresh.observe(self.probes))
        self._spread = self._size_of(_OWN)
        self._choose_scales(np.maximum(self.magnitudes, floor), tol)
        if self.stability > _ONE_MODE and not model.has_data:
            self._spread = _ONE_MODE_SAFETY * self._spread
        self.by_zone: dict[Zone, float] = {}
        self.by_equation: dict[Stated, float] = {}
        self.relative: list[Floats] = []
        self.local = 0.0
        for residual in self.residuals:
            self._record(residual)
        self.is_provisional = False  # set by a task that needs a second space to confirm it
        self.correction = 1.0  # raised when an earlier estimate proves to have been too low

    def measure(self, batch: Batch) -> Residual:
        jets = batch.jets(self.solved.expansion)
        rows, values = self.task.rows(batch, jets), self.task.residual(batch, jets)
        if batch.equation.linear:
            require_finite(batch, values)
        elif not (np.isfinite(values).all() and np.isfinite(rows.slopes).all()):
            # The iterate leaves the range on which the equation is defined: count that as wrong.
            rows.slopes = np.nan_to_num(rows.slopes, nan=1.0, posinf=1.0, neginf=1.0)
            values = np.where(
                np.isfinite(values), values, 1 / rows.weights(self.magnitudes + 1e-300)
            )
        return Residual(batch, rows, self._largest(values))

    def _largest(self, values: Floats) -> Floats:
        scaled = np.abs(values / self.amplitudes)
        return np.asarray(scaled[0] if len(scaled) == 1 else scaled.max(axis=0))

    def _size_of(self, probes: slice) -> Floats:
        squares = (self._probed[:, probes] ** 2).sum(axis=1)
        return np.asarray(_SPREAD_SAFETY * np.sqrt(squares / SAMPLES))

    def judge_by_residual(self, gain: float) -> None:
        """Estimates the distance to the nearest exact solution of the equations, whichever."""
        self._spread, self.solved.leftover = gain * self.local * self.references, 0.0

    def include(self, residual: Residual) -> None:
        """Takes account of the residual at some more points."""
        self.residuals.append(residual)
        self._record(residual)

    def _noise(self, rng: np.random.Generator) -> list[Floats]:
        linearised = self.solved.linearised
        levels: dict[Hashable, float] = {}
        for residual in self.residuals:
            if not residual.batch.equation.is_data:
                sites = residual.batch.sites
                squares = (residual.raw * residual.rows.weights(linearised.scales)) ** 2
                means = np.add.reduceat(squares, sites.bounds[:-1]) / sites.lengths
                levels.update(zip(_run_names(residual.batch), means.tolist(), strict=True))
        # Even a residual of exactly zero hides the rounding of the data.
        rounding = 1e-16 * (self.magnitudes / linearised.scales).max()
        batches = [rows.batch for rows in linearised.rows]
        sizes = [
            (levels.get(name, 0.0) ** 0.5 + rounding) * (not batch.equation.is_data)
            for batch in batches
            for name in _run_names(batch)
        ]
        noise = np.array(sizes).repeat(np.concatenate([batch.sites.lengths for batch in batches]))
        noise = noise * rng.standard_normal((SAMPLES, len(noise)))
        if any(isinstance(batch.equation, Carry) for batch in batches):
            noise = np.concatenate([noise, noise])
        bounds = itertools.accumulate((len(batch.sites) for batch in batches), initial=0)
        sides = [noise[:, begin:end] for begin, end in itertools.pairwise(bounds)]
        for (equation, sites), weights, side in zip(
            batches, linearised.weights, sides, strict=True
        ):
            if isinstance(equation, Carry):
                side[SAMPLES:] += sites.jets(equation.errors, equation.slots)[0] * weights
                doubt = equation.doubt / linearised.scales[equation.component]
                side[SAMPLES:] += doubt * rng.standard_normal((SAMPLES, len(sites)))
        return sides

    def _choose_scales(self, sizes: Floats, tol: float) -> None:
        """Errors are relative to each unknown's size, unless that cannot be told from zero."""
        trusted = self.trusted = sizes > 10 * self._spread
        natural = self.solved.linearised.balance.natural(sizes, trusted)
        unit = np.where(sizes > 0, 0.0, self.solved.linearised.scales)
        self.scales = np.maximum(sizes, np.where(natural > 0, 1e-3 * natural, unit))
        hidden = np.where(natural > 0, natural * min(1.0, 1e-11 / tol), unit)
        self.references = np.where(trusted, sizes, np.maximum(sizes, hidden))

    def weighted(self, residual: Residual) -> Floats:
        if residual.batch.equation.is_data:
            return np.zeros(len(residual.raw))
        return residual.raw * residual.rows.weights(self.scales)

    def _record(self, residual: Residual) -> None:
        equation, sites = residual.batch
        relative = self.weighted(residual)
        self.relative.append(relative)
        largest = np.maximum.reduceat(relative, sites.bounds[:-1]).tolist()
        self.local = max(self.local, *largest)
        if isinstance(equation, Stated) and not equation.is_data:
            self.by_equation[equation] = max(self.by_equation.get(equation, 0.0), *largest)
        # A jump is the fault of one side only, and that side's own residual shows which.
        share = 0.3 if isinstance(equation, Join) else 1.0
        for zones in sites.zones.values():
            for zone, value in zip(zones, largest, strict=True):
                self.by_zone[zone] = max(self.by_zone.get(zone, 0.0), share * value)

    @functools.cached_property
    def _fitted(self) -> dict[Zone, float]:
        result: dict[Zone, float] = {}
        for rows in self.solved.linearised.rows:
            sites = rows.batch.sites
            values = self.task.residual(rows.batch, rows.batch.jets(self.solved.expansion))
            relative = self.weighted(Residual(rows.batch, rows, self._largest(values)))
            largest = np.maximum.reduceat(relative, sites.bounds[:-1]).tolist()
            for zones in sites.zones.values():
                result.update(
                    (z, max(result.get(z, 0.0), v)) for z, v in zip(zones, largest, strict=True)
                )
        return result

    def fitted(self, zone: Zone) -> float:
        """The largest residual in a zone at the solve's own points."""
        return self._fitted[zone]

    @property
    def errors(self) -> Floats:
        """The estimated maximum error of each component, in its own units."""
        local = _LOCAL_SAFETY * self.local + self.solved.leftover
        sizes = np.maximum(self.references, 1e-3 * self.scales)
        return np.asarray(self.correction * (self._spread + local * sizes))

    @property
    def estimate(self) -> float:
        """The estimated maximum error, relative to each unknown's size."""
        largest = float((self.errors / self.references).max())
        return math.inf if math.isnan(largest) else largest

    @property
    def error_samples(self) -> Expansion:
        """Random functions like the error, including what earlier time windows left."""
        return self.probes.select(_TOTAL)

    @property
    def inherited(self) -> Floats:
        """The size of `error_samples` in each component."""
        return self._size_of(_TOTAL)

    @functools.cached_property
    def stability(self) -> float:
        """How much the problem amplifies a residual. It is huge if the solution is not unique."""
        amplified = self._probed[:, _UNIT] / self.solved.linearised.scales[:, None]
        return float(amplified.max()) * self._data_weight

    @property
    def most_amplified(self) -> Expansion:
        column = self.probes.width - SAMPLES + int(np.argmax(self._probed[:, _UNIT].max(axis=0)))
        return self.probes.select(slice(column, column + 1))

    def distance_to(self, observed: Sequence[Floats]) -> float:
        """The relative difference from another solution, given its values at the monitors."""
        triples = zip(self.observed, observed, self.references, strict=True)
        return max(float(np.abs((a - b) / self.amplitudes).max() / size) for a, b, size in triples)
