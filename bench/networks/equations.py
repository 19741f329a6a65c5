"""Solving equations: three that defeat PINNs, and a seismic wavefield."""

import numpy as np
import torch
from models import fourier_mlp, mlp, siren
from report import duration, panels, relative_l2, table, timed, verdict
from training import Budget, pinn, train
from wavefield_reference import AXIS, STORED, finite_elements

import fenpde as fp

_HIDDEN = (48, 48, 48)
_PINNS = {
    "plain PINN (tanh)": lambda d, n: mlp(d, _HIDDEN, outputs=n),
    "Fourier embedding, σ = 1": lambda d, n: fourier_mlp(d, _HIDDEN, 1, n),
    "SIREN, ω₀ = 10": lambda d, n: siren(d, _HIDDEN, 10, n),
    "gabor_tanh": lambda d, n: mlp(d, _HIDDEN, "gabor_tanh", n),
}
# Of the equation against its conditions: the best of a few values for SIREN.
_WEIGHTS = {"reaction": 1.0, "string_vibration": 0.03, "convection": 8.0}
# The errors of the wavelet PINN and of the best published PINN.
_PUBLISHED = {
    "reaction": (2.1e-3, 2.9e-5),
    "string_vibration": (1.9e-2, 3.8e-4),
    "convection": (6.8e-3, 5.4e-6),
}


def _solve(problem, **options):
    """The solution and True, or the best that was found and False."""
    try:
        return fp.solve(problem, progress=False, **options), True
    except fp.AccuracyError as refusal:
        if refusal.best is None:
            raise
        return refusal.best, False


def pinn_failures(page):
    figure, axes = panels(3, 3, 2.6)
    rows, is_met = {name: [name] for name in (*_PINNS, "`fp.solve`")}, True
    for name, row in zip(_PUBLISHED, axes, strict=True):
        example, fields = getattr(fp.gallery, name)(), {}
        domain = example.problem.parts[0].region
        grid = np.meshgrid(*np.linspace(domain.lower, domain.upper, 101).T)
        truth = example.exact(*grid)
        for method, build in _PINNS.items():
            torch.manual_seed(0)
            network, loss = pinn(build, example.problem, _WEIGHTS[name])
            history = train(network, loss, Budget(seconds=8 * page.effort, rate=3e-3, polish=0.6))
            fields[method] = network.values(*grid)
            rows[method] += [relative_l2(fields[method], truth), duration(history.seconds)]
        (solution, _), seconds = timed(_solve, example.problem, tol=1e-11, time_limit=20)
        values = solution(*grid)
        rows["`fp.solve`"] += [relative_l2(values, truth), duration(seconds)]
        is_met &= relative_l2(values, truth) <= 1e-11 and seconds <= 3
        best = min(fields, key=lambda method: relative_l2(fields[method], truth))
        shown = {name: truth, f"error of {best}": fields[best] - truth}
        shown["error of fp.solve"] = values - truth
        for ax, (title, field) in zip(row, shown.items(), strict=True):
            _draw(ax, grid, field, title=title, xlabel="x", ylabel="t")
    quoted = [
        [f"published: {label}", *[cell for pair in _PUBLISHED.values() for cell in (pair[i], "")]]
        for i, label in enumerate(["wavelet PINN", "best PINN"])
    ]
    header = ["method", *[cell for name in _PUBLISHED for cell in (f"`{name}`", "time")]]
    return [
        table(header, [*rows.values(), *quoted]),
        verdict("1e-11 on each, within 3 s", is_met),
        page.picture("pinn_failures", figure, "The solutions, and the best PINN's error and ours"),
    ]


def _draw(ax, grid, field, limit=None, **labels):
    limit = limit or np.abs(field).max()
    ax.figure.colorbar(ax.pcolormesh(*grid, field, cmap="RdBu_r", vmin=-limit, vmax=limit))
    ax.set(**labels)


def wavefield(page):
    stored = np.load(STORED)
    reference, grid = stored["values"], np.meshgrid(AXIS, AXIS, indexing="ij")
    largest = np.abs(reference).max()
    problem = fp.gallery.seismic_wavefield().problem
    (solution, reached), seconds = timed(_solve, problem, tol=1e-6, time_limit=90)
    difference = np.abs(solution(*grid) - reference) / largest
    elements, peer_seconds = timed(finite_elements, 30, order=11, cells=36, layers=2)
    peer_error = np.abs(elements - reference).max() / largest
    label = "`fp.solve(tol=1e-6)`" + ("" if reached else ", which raised; its `.best`")
    rows = [
        [label, difference.max(), duration(seconds)],
        ["NGSolve, order 11, a graded 40 × 40 mesh", peer_error, duration(peer_seconds)],
    ]
    figure, (left, right) = panels(1, 2, 4.5)
    fine = np.meshgrid(*[np.linspace(0, 4000, 400)] * 2)
    field = solution(*fine).real
    labels = {"xlabel": "x (m)", "ylabel": "depth (m)", "aspect": 1, "ylim": (4000, 0)}
    _draw(left, fine, field, 0.4 * np.abs(field).max(), title="Re u", **labels)
    figure.colorbar(right.pcolormesh(*grid, difference, norm="log"))
    right.set(title="relative difference from NGSolve", **labels)
    faster = "NGSolve" if peer_seconds < seconds else "fenpde"
    ratio = max(seconds, peer_seconds) / min(seconds, peer_seconds)
    return [
        table(["method", "relative maximum error", "time"], rows),
        f"{faster} is {ratio:.1f} times as fast. The reference differs by {stored['change']:.1e} "
        "from the same computation at order 12.",
        verdict("1e-6 within 60 s", reached and difference.max() <= 1e-6 and seconds <= 60),
        page.picture("wavefield", figure, "The wavefield, and its difference from the reference"),
    ]
