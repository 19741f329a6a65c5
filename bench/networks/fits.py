"""Fitting samples: spectral bias, and a function with a jump."""

from functools import partial

import numpy as np
import torch
from models import WAVELETS, fourier_mlp, mlp, siren
from report import duration, panels, relative_l2, table, timed, verdict
from training import Budget, Field, data_loss, train

import fenpde as fp


def _fit(x, values):
    """`fp.fit`, with the best that it found if it refuses."""
    try:
        return fp.fit(x, values)
    except fp.AccuracyError as refusal:
        return refusal.best


def _trained(build, x, values, budget, score=None):
    torch.manual_seed(0)
    network = Field(build(), x[:1], x[-1:])
    watch = score and (lambda: score(network.values))
    return network.values, train(network, data_loss(network, x, values), budget, watch)


def spectral_bias(page):
    exact = fp.gallery.four_frequencies().exact
    x, test = np.linspace(0, 1, 1000), np.linspace(0, 1, 4097)
    hidden, truth = (64, 64), exact(test)
    networks = {
        "plain MLP (tanh)": (partial(mlp, 1, hidden), 1e-2),
        "Fourier embedding, σ = 20": (partial(fourier_mlp, 1, hidden, 20), 3e-3),
        "SIREN, ω₀ = 30": (partial(siren, 1, hidden), 3e-3),
        "SIREN, ω₀ = 120": (partial(siren, 1, hidden, 120), 1e-3),
    }

    def score(function):
        return relative_l2(function(test), truth)

    figure, (curves, modes) = panels(1, 2, 3.8)
    rows, functions = [], {}
    for name, (build, rate) in networks.items():
        budget = Budget(steps=4000 * page.effort, rate=rate)
        functions[name], history = _trained(build, x, exact(x), budget, score)
        rows.append([name, score(functions[name]), duration(history.seconds)])
        curves.loglog(*np.transpose(history.curve), label=name)
    functions["fp.fit"], seconds = timed(_fit, x, exact(x))
    error = score(functions["fp.fit"])
    rows.append(["`fp.fit`", error, duration(seconds)])
    # On one scale with `fit`, the differences between the networks would vanish.
    title = f"fp.fit is far below: {error:.0e} after {duration(seconds)}"
    curves.set(xlabel="seconds", ylabel="relative L2 test error", title=title)
    curves.legend(loc="lower left")
    frequencies = [1, 4, 16, 64]
    for name, function in functions.items():
        missed = np.abs(np.fft.rfft((function(test) - truth)[:-1], norm="forward"))
        modes.loglog(frequencies, 8 * missed[frequencies], "o-", label=name)
    modes.set_xticks(frequencies, map(str, frequencies))
    modes.set(xlabel="frequency k", ylabel="share of its amplitude that is missed")
    modes.legend(loc="lower right", bbox_to_anchor=(1, 0.1))
    return [
        table(["method", "relative L2 test error", "time"], rows),
        verdict("`fit` at 1e-12 within 1 s", error <= 1e-12 and seconds <= 1),
        page.picture("spectral_bias", figure, "Test error against time, and at each frequency"),
    ]


def discontinuity(page):
    exact, hidden = fp.gallery.discontinuous_fit().exact, (50,) * 4
    networks = {
        "ReLU": (partial(mlp, 1, hidden, "relu"), "1.3e-02"),
        "Fourier embedding, σ = 3": (partial(fourier_mlp, 1, hidden, 3), ""),
        "SIREN, ω₀ = 30": (partial(siren, 1, hidden), "7.5e-14"),
        "SIREN, ω₀ = 10": (partial(siren, 1, hidden, 10), "1.8e-05"),
        "gaussian": (partial(mlp, 1, hidden, "gaussian"), "5.3e-07"),
        "quadratic": (partial(mlp, 1, hidden, "quadratic"), "6.3e-07"),
        **{name: (partial(mlp, 1, hidden, name), "") for name in WAVELETS},
    }
    x, test = np.linspace(-1, 1, 50), np.linspace(-1, 1, 4000)
    results = {}
    for name, (build, published) in networks.items():
        budget = Budget(steps=2000 * page.effort, rate=3e-3)
        function, history = _trained(build, x, exact(x), budget)
        results[name] = function, history.seconds, published
    results["`fp.fit`"] = *timed(_fit, x, exact(x)), ""
    clear = test[np.abs(test) >= np.abs(x).min()]
    errors = {
        name: [float(np.mean((function(at) - exact(at)) ** 2)) for at in (x, clear)]
        for name, (function, *_) in results.items()
    }
    rows = [[name, *errors[name], duration(s), quoted] for name, (_, s, quoted) in results.items()]
    best = min(networks, key=lambda name: errors[name][1])
    beaten = sum(errors[name][1] < errors["`fp.fit`"][1] for name in networks)

    dense = np.linspace(-1, 1, 400)
    resolved, seconds = timed(_fit, dense, exact(dense))
    clear = test[np.abs(test) >= np.abs(dense).min()]
    error = float(np.abs(resolved(clear) - exact(clear)).max())

    figure, axes = panels(2, 3, 2.6, sharex=True, sharey=True)
    shown = dict.fromkeys(["ReLU", "SIREN, ω₀ = 30", best, "gaussian", "quadratic"])
    drawn = [(name, results[name][0], x) for name in [*list(shown)[:4], "`fp.fit`"]]
    for ax, (name, function, at) in zip(
        axes.flat, [*drawn, ("fp.fit", resolved, dense)], strict=True
    ):
        ax.plot(test, exact(test), color="0.75")
        ax.plot(test, function(test), linewidth=1)
        ax.plot(at, exact(at), "k.", markersize=3 if at is x else 1)
        ax.set(title=f"{name.strip('`')}, {len(at)} samples", ylim=(-0.5, 1.6))
    header = ["50 samples", "training MSE", "test MSE", "time", "published training MSE"]
    return [
        table(header, rows),
        f"At 50 samples, {beaten} of the {len(networks)} networks have a lower test error than "
        f"`fit`. The best network is {best}.",
        table(["400 samples", "maximum error", "time"], [["`fp.fit`", error, duration(seconds)]]),
        verdict("`fit` within 1e-8 from 400 samples", error <= 1e-8),
        page.picture("discontinuity", figure, "Each fit, with the true function in grey"),
    ]
