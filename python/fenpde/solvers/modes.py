"""Solves (A + λ B) u = 0 in one space.

With a shift σ, the map f → -B (A + σ B)⁺ f has the eigenvalues 1/(λ - σ). It acts on values at
the collocation points, never on weights, so the features' near dependence adds nothing spurious.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fenpde.arrays import Floats, Numbers
from fenpde.errors import ProblemError
from fenpde.numeric import Program
from fenpde.problem.formula import Slot
from fenpde.solvers.assessment import Assessment
from fenpde.solvers.budget import Budget, Exhausted
from fenpde.solvers.collocation import Collocation, System
from fenpde.solvers.equations import Batch, Inputs, Stated
from fenpde.solvers.krylov import dominant_pairs
from fenpde.solvers.linearised import Linearised, Solved
from fenpde.solvers.rows import Rows
from fenpde.solvers.task import Task
from fenpde.solvers.zone import all_zones
from fenpde.space.expansion import Expansion, Field, Space

# Values beyond those asked for that are resolved too, so that none can hide just past the last.
_GUARDS = 2


class ComplexValues(Exception):
    """A real problem has complex eigenvalues, and so needs complex unknowns."""


def _nonzero(rows: Rows, slopes: Floats) -> tuple[list[Slot], Floats]:
    """Just the derivatives that B uses, and at least one."""
    kept = slopes.any(axis=1) | (np.arange(len(slopes)) == 0)
    slots = [
        Slot(slot.component, slot.orders[own]) for slot, own in rows.by_slot(kept) if own.any()
    ]
    return slots, slopes[kept]


class Modes(Task):
    must_be_unique = comparable = False
    # The rounding errors of one product are fitted by the next, with weights that only the ridge
    # bounds. With the usual one they never die out.
    ridge = 3e-14

    def __init__(
        self, system: System, budget: Budget, count: int, near: complex, seed: int
    ) -> None:
        super().__init__(system, budget)
        model = system.model
        ((name, self._symbol),) = model.scope.inputs.items()
        self.count, self._near, self._rng = count, near, np.random.default_rng(seed)
        self._shift: complex = near
        self._earlier: tuple[Numbers, float] | None = None  # the last values, and their estimate
        self.condition = 1.0
        self._step: Expansion | None = None
        self._paired: Numbers = np.empty(0)  # the complex values that the last space gave
        self.values: Numbers = np.empty(0)
        self.found: WeakKeyDictionary[Space, Numbers] = WeakKeyDictionary()
        self._programs = {}
        for statement in model.statements:
            formula = statement.formula
            slopes = [slope.diff(self._symbol) for slope in formula.derivatives]
            points, normals = statement.place.even_sample(8)
            rest = formula.value(
                points, normals, np.zeros((len(slopes), len(points))), {self._symbol: 0.37}
            )
            if not formula.linear or rest.any() or statement.is_data:
                raise ProblemError(
                    f"{statement.label} must be linear in the unknowns, with no source or data"
                )
            if any(slope.has(self._symbol) for slope in slopes):
                raise ProblemError(
                    f"{statement.label} must be linear in {name}; solve for {name}**2 as one "
                    f"symbol, or add an unknown v = {name}*u"
                )
            if any(slopes):
                self._programs[statement] = Program(slopes)
        if not self._programs:
            raise ProblemError(f"{name} appears in no equation")

    def _at(self, value: Any) -> Inputs:
        return lambda sites: {self._symbol: value}

    def rows(self, batch: Batch, jets: Floats) -> Rows:
        return Rows(batch, jets[:, :1], self._at(self._shift))

    def residual(self, batch: Batch, jets: Floats) -> Floats:
        """That of the last linear solve. The step from the iterate before counts separately."""
        equation, sites = batch
        own = equation.residual(sites, jets, self.inputs)
        if (
            self._step is None
            or self._step.space is not sites.space
            or not isinstance(equation, Stated)
        ):
            return own
        step = batch.jets(self._step)
        return (
            own
            + equation.residual(sites, step, self.inputs)
            - equation.residual(sites, step, self._at(self._shift))
        )

    def scale_of(self, value: complex) -> float:
        """What an eigenvalue's error is relative to: itself, unless it is zero."""
        return max(abs(value), 1e-3 * float(np.abs(self.values - self._near).max()))

    def _b_slopes(self, batch: Batch) -> Floats | None:
        equation, sites = batch
        if not (isinstance(equation, Stated) and equation.statement in self._programs):
            return None
        names = equation.statement.formula.bind(sites.points, sites.normals, batch.zero_jets(), {})
        return equation.real(np.array(self._programs[equation.statement](names, len(sites))))

    def _typical_gap(self, collocation: Collocation) -> float:
        """The size of λ at which its terms balance the others, for the slowest functions."""
        ratios = []
        for batch in collocation.batches:
            if (slopes := self._b_slopes(batch)) is not None and slopes.any():
                rows, ones = (
                    Rows(batch, batch.zero_jets(), self._at(0.0)),
                    np.ones(self.system.model.size),
                )
                weights = rows.weights(ones)
                other = Rows(batch, batch.zero_jets(), self._at(0.0))
                other.slopes = slopes
                ratios.append(float(np.median(other.weights(ones) / weights)))
        return min(ratios) / 30.0 ** max(self.system.model.orders.max() / 2, 1)

    def solve(
        self, collocation: Collocation, guess: Field, scales: Floats | None, tol: float
    ) -> Solved:
        if not len(self.values):  # off the target, which may itself be an eigenvalue
            self._shift = self._near - min(
                0.0137 * self._typical_gap(collocation), 1e-3 * abs(self._near) or np.inf
            )
        self._step = None
        for _ in range(4):
            self.inputs = self._at(self._shift)
            linearised, _ = self.linearise(
                collocation, [b.zero_jets() for b in collocation.batches], scales
            )
            values, earlier, expansion = self._pairs(collocation, linearised, guess, tol)
            distances = np.abs(values - self._shift)
            # A value very near the shift would swamp the others with its rounding errors.
            if distances.min() > 1e-3 * distances.max():
                break
            self._shift -= 0.0173 * distances.max()
            self.factors.clear()
        self.values = self.found[collocation.space] = values
        self.functions, self.inputs = len(values), self._at(values[:, None])
        self.leniency = self._leniency(len(values), tol)[:, None]
        steps = {
            patch: weights - expansion.weights[patch] for patch, weights in earlier.weights.items()
        }
        self._step = Expansion(expansion.space, steps)
        step, size = (
            np.abs(np.hstack(collocation.observe(e))).max(axis=1) for e in (self._step, expansion)
        )
        return Solved(
            expansion, linearised, leftover=float((step / size / self.leniency[:, 0]).max())
        )

    def adjust(self, current: Assessment, tol: float) -> bool:
        """Learns the eigenvalues' condition number, which no residual shows, from two spaces."""
        values, estimate = self.values[: self.count], current.estimate
        is_tested = self._earlier is not None and self._earlier[1] < 1e-3
        if self._earlier is not None and is_tested:
            earlier, expected = self._earlier
            moved = np.abs(values[:, None] - earlier).min(axis=1) / [
                self.scale_of(v) for v in values
            ]
            self.condition = max(self.condition, 2 * float(moved.max()) / max(expected, estimate))
        self._earlier = self.values, estimate
        current.correction = self.condition
        current.is_provisional = not is_tested and current.estimate <= tol
        return False

    def _leniency(self, count: int, tol: float) -> Floats:
        return np.where(np.arange(count) < self.count, 1.0, max(1e-3 / tol, 1.0))

    def _pairs(
        self, collocation: Collocation, linearised: Linearised, guess: Field, tol: float
    ) -> tuple[Numbers, Expansion, Expansion]:
        """The values, and the last two iterates of their modes."""
        batches, is_complex = collocation.batches, self.system.model.is_complex
        active = {
            i: slopes for i, b in enumerate(batches) if (slopes := self._b_slopes(b)) is not None
        }
        bounds = np.cumsum([len(batches[i].sites) for i in active][:: 1 + is_complex])[:-1]

        used = {i: _nonzero(linearised.rows[i], slopes) for i, slopes in active.items()}

        def forcing(function: Field) -> Numbers:
            parts = [
                -np.einsum("kn,krn->rn", slopes, batches[i].sites.jets(function, slots))
                * linearised.weights[i]
                for i, (slots, slopes) in used.items()
            ]
            if is_complex:  # real and imaginary rows alternate, with equal weights
                parts = [
                    real + 1j * imag for real, imag in zip(parts[::2], parts[1::2], strict=True)
                ]
            return np.concatenate(parts, axis=1)

        def response(vectors: Numbers) -> Expansion:
            self.budget.allow(0, 0)
            parts = np.split(vectors, bounds, axis=1)
            own = dict(
                zip(
                    active,
                    [p for v in parts for p in ((v.real, v.imag) if is_complex else (v,))],
                    strict=True,
                )
            )
            return linearised.elimination.solve(
                [own.get(i, np.zeros((len(vectors), len(b.sites)))) for i, b in enumerate(batches)]
            )

        wanted, start = self.count + _GUARDS, forcing(guess)
        noise = self._rng.standard_normal((wanted + max(wanted // 2, 4), start.shape[1])).astype(
            start.dtype
        )
        if isinstance(guess, Expansion):
            noise[: len(start)] = start

        def rank(inverses: Numbers) -> Numbers:
            return np.argsort(
                np.abs(self._shift + 1 / (inverses + 1e-300) - self._near).astype(np.float32),
                kind="stable",
            )

        tolerances = max(0.003 * tol, 1e-13) * self._leniency(wanted, tol)
        inverses, vectors = dominant_pairs(lambda v: forcing(response(v)), noise, rank, tolerances)
        kept = np.abs(inverses[:wanted]) > 1e-9 * np.abs(inverses).max(initial=0.0)
        if kept.sum() < self.count:
            raise Exhausted(
                f"the problem seems to have only {kept.sum()} eigenvalue(s); lower count"
            )
        values, vectors = self._shift + 1 / inverses[:wanted][kept], vectors[:wanted][kept]
        if not is_complex:
            self._require_real(values)
            values, vectors = values.real, vectors.real + vectors.imag
        distances = (values - self._shift)[:, None]
        earlier = response(vectors * distances)
        return values, earlier, response(forcing(earlier) * distances)

    def _require_real(self, values: Numbers) -> None:
        """A coarse space can split a double value into a complex pair, but not twice alike."""
        paired = values[values.imag != 0]
        if (np.abs(paired[:, None] - self._paired) < 0.02 * np.abs(paired.imag)[:, None]).any():
            raise ComplexValues
        self._paired = paired

    def _complex_values(
        self, expansion: Expansion, components: Sequence[int], points: Floats
    ) -> Numbers:
        value = np.zeros((1, points.shape[1]), dtype=np.int64)
        parts = [expansion.values(component, points, value)[0] for component in components]
        return np.asarray(parts[0] if len(parts) == 1 else parts[0] + 1j * parts[1])

    def overlaps(self, expansion: Expansion) -> Numbers:
        """The integrals of the modes' products, summed over the unknowns."""
        model, gram = self.system.model, np.zeros((expansion.width, expansion.width))
        for zone, index in all_zones(expansion.space).items():
            domain = model.layouts[index].domain
            singular = [e.site.centre for e in zone.enrichments if not e.site.radius]
            order = int(zone.degrees.max() * (1.2 if len(zone.lower) < 4 else 0.8)) + 2
            (nodes, _), weights = domain.region.quadrature(
                domain.narrow(zone.lower), domain.narrow(zone.upper), order, singular
            )
            for components in model.scope.components.values():
                if components[0] in model.layouts[index].components:
                    values = self._complex_values(expansion, components, domain.widen(nodes))
                    gram = gram + (values.conj() * weights) @ values.T
        return gram

    def phases(self, expansion: Expansion) -> Numbers:
        """The factors that make the first unknown real and positive where it is largest."""
        model = self.system.model
        points = model.layouts[0].domain.even_sample(500).points
        values = self._complex_values(expansion, model.scope.components[model.functions[0]], points)
        peak = values[np.arange(len(values)), np.abs(values).argmax(axis=1)] + 1e-300
        return np.asarray(np.abs(peak) / peak)

    def mixed(self, expansion: Expansion, mixing: Numbers) -> Expansion:
        """Combinations of the modes, with coefficients that may be complex."""
        real, imag = expansion.combine(mixing.real), expansion.combine(mixing.imag)
        for patch, weights in real.weights.items() if self.system.model.is_complex else ():
            for start, middle, stop in zip(
                patch.offsets[::2], patch.offsets[1::2], patch.offsets[2::2], strict=False
            ):
                weights[start:middle] -= imag.weights[patch][middle:stop]
                weights[middle:stop] += imag.weights[patch][start:middle]
        return real
