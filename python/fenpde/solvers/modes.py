"""Solves (A + λ B) u = 0 in one space.

With a shift σ, the map f → -B (A + σ B)⁺ f has the eigenvalues 1/(λ - σ). It acts on values at
the collocation points, never on weights, so the features' near dependence adds nothing spurious.
"""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fenpde.algebra.krylov import dominant_pairs
from fenpde.algebra.linearised import Linearised, Solved
from fenpde.arrays import Floats, Numbers
from fenpde.attempt.assessment import Assessment
from fenpde.attempt.task import Task
from fenpde.budget import Budget, Exhausted
from fenpde.errors import ProblemError
from fenpde.numeric import Program
from fenpde.problem.formula import Slot
from fenpde.problem.model import Model, Statement
from fenpde.rows.collocation import Collocation, System
from fenpde.rows.equations import Batch, Inputs, Stated
from fenpde.rows.weights import Rows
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


def _b_programs(model: Model, name: Any, symbol: Any) -> dict[Statement, Program]:
    """B's coefficients in each statement that has any. Refuses what is not an eigenproblem."""
    programs = {}
    for statement in model.statements:
        formula = statement.formula
        slopes = [slope.diff(symbol) for slope in formula.derivatives]
        points, normals = statement.place.even_sample(8)
        rest = formula.value(points, normals, np.zeros((len(slopes), len(points))), {symbol: 0.37})
        if not formula.linear or rest.any() or statement.is_data:
            raise ProblemError(
                f"{statement.label} must be linear in the unknowns, with no source or data"
            )
        if any(slope.has(symbol) for slope in slopes):
            raise ProblemError(
                f"{statement.label} must be linear in {name}; solve for {name}**2 as one "
                f"symbol, or add an unknown v = {name}*u"
            )
        if any(slopes):
            programs[statement] = Program(slopes)
    if not programs:
        raise ProblemError(f"{name} appears in no equation")
    return programs


class _ShiftInvert:
    """The two halves of the map. `slopes` has B's coefficients, by the index of the batch."""

    def __init__(self, task: Task, linearised: Linearised, slopes: dict[int, Floats]) -> None:
        self._budget, self._is_complex = task.budget, task.system.model.is_complex
        self._linearised = linearised
        self._sites = [rows.batch.sites for rows in linearised.rows]
        self._used = {i: _nonzero(linearised.rows[i], own) for i, own in slopes.items()}
        lengths = [len(self._sites[i]) for i in slopes]
        self._bounds = np.cumsum(lengths[:: 1 + self._is_complex])[:-1]

    def forcing(self, function: Field) -> Numbers:
        """-B u at the weighted rows, for each of the functions."""
        parts = [
            -np.einsum("kn,krn->rn", slopes, self._sites[i].jets(function, slots))
            * self._linearised.weights[i]
            for i, (slots, slopes) in self._used.items()
        ]
        if self._is_complex:  # real and imaginary rows alternate, with equal weights
            parts = [real + 1j * imag for real, imag in zip(parts[::2], parts[1::2], strict=True)]
        return np.concatenate(parts, axis=1)

    def response(self, vectors: Numbers) -> Expansion:
        """(A + σ B)⁺ f, for each of the vectors."""
        self._budget.allow(0, 0)
        parts: list[Any] = np.split(vectors, self._bounds, axis=1)
        if self._is_complex:
            parts = [half for part in parts for half in (part.real, part.imag)]
        own = dict(zip(self._used, parts, strict=True))
        return self._linearised.elimination.solve(
            [own.get(i, np.zeros((len(vectors), len(s)))) for i, s in enumerate(self._sites)]
        )

    def __call__(self, vectors: Numbers) -> Numbers:
        return self.forcing(self.response(vectors))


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
        ((self._name, self._symbol),) = model.scope.inputs.items()
        self.count, self._near, self._rng = count, near, np.random.default_rng(seed)
        self._shift: complex = near
        self._earlier: tuple[Numbers, float] | None = None  # the last values, and their estimate
        self.condition = 1.0  # the ratio of an eigenvalue's error to the estimate from residuals
        self._step: Expansion | None = None
        self._paired: Numbers = np.empty(0)  # the complex values that the last space gave
        self.values: Numbers = np.empty(0)
        self.found: WeakKeyDictionary[Space, Numbers] = WeakKeyDictionary()
        self._programs = _b_programs(model, self._name, self._symbol)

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
        ratios, ones = [], np.ones(self.system.model.size)
        for batch in collocation.batches:
            if (slopes := self._b_slopes(batch)) is not None and slopes.any():
                a_rows, b_rows = (Rows(batch, batch.zero_jets(), self._at(0.0)) for _ in range(2))
                b_rows.slopes = slopes
                ratios.append(float(np.median(b_rows.weights(ones) / a_rows.weights(ones))))
        if not ratios:
            raise ProblemError(
                f"the coefficient of {self._name} is zero at every point tried; "
                "it must be nonzero on some part of the domain or its boundary"
            )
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
            values, earlier, expansion = self._pairs(linearised, guess, tol)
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
        self, linearised: Linearised, guess: Field, tol: float
    ) -> tuple[Numbers, Expansion, Expansion]:
        """The values, and the last two iterates of their modes."""
        slopes = [self._b_slopes(rows.batch) for rows in linearised.rows]
        active = {i: own for i, own in enumerate(slopes) if own is not None}
        inverse = _ShiftInvert(self, linearised, active)
        wanted, guessed = self.count + _GUARDS, inverse.forcing(guess)
        shape = wanted + max(wanted // 2, 4), guessed.shape[1]
        start = self._rng.standard_normal(shape).astype(guessed.dtype)
        if isinstance(guess, Expansion):
            start[: len(guessed)] = guessed

        def rank(inverses: Numbers) -> Numbers:
            distances = np.abs(self._shift + 1 / (inverses + 1e-300) - self._near)
            return np.argsort(distances.astype(np.float32), kind="stable")

        tolerances = max(0.003 * tol, 1e-13) * self._leniency(wanted, tol)
        inverses, vectors = dominant_pairs(inverse, start, rank, tolerances)
        kept = np.abs(inverses[:wanted]) > 1e-9 * np.abs(inverses).max(initial=0.0)
        if kept.sum() < self.count:
            raise Exhausted(
                f"the problem seems to have only {kept.sum()} eigenvalue(s); lower count"
            )
        values, vectors = self._shift + 1 / inverses[:wanted][kept], vectors[:wanted][kept]
        if not self.system.model.is_complex:
            self._require_real(values)
            values, vectors = values.real, vectors.real + vectors.imag
        distances = (values - self._shift)[:, None]
        earlier = inverse.response(vectors * distances)
        return values, earlier, inverse.response(inverse.forcing(earlier) * distances)

    def _require_real(self, values: Numbers) -> None:
        """A coarse space can split a double value into a complex pair, but not twice alike."""
        paired = values[values.imag != 0]
        if (np.abs(paired[:, None] - self._paired) < 0.02 * np.abs(paired.imag)[:, None]).any():
            raise ComplexValues
        self._paired = paired
