"""Learning operators: the heat equation and viscous Burgers."""

import numpy as np
import torch
from burgers_data import POINTS, pairs
from models import fno
from report import duration, panels, table, timed, verdict
from training import Budget, tensor, train

import fenpde as fp


def heat_operator(page):
    x, k = np.linspace(0, 1, 18), np.arange(1, 17)
    exact, waves = np.exp(-0.01 * (k * np.pi) ** 2), np.sin(np.pi * np.outer(k[:5], x))
    amplitudes = np.random.default_rng(0).standard_normal((100, 5))
    learnt, seconds = timed(
        fp.learn, amplitudes @ waves, amplitudes * exact[:5] @ waves, basis="sine"
    )
    error, unexcited = np.abs(learnt.multipliers - exact)[:5].max(), learnt.unexcited.tolist()
    figure, ax = panels(1, 1, 3.0)
    ax.plot(k, exact, color="0.6", label="exp(-0.01 (kπ)²)")
    ax.plot(learnt.modes, learnt.multipliers, "o", label="learnt")
    ax.plot(unexcited, np.zeros(len(unexcited)), "x", label="reported as unexcited")
    ax.set(xlabel="mode k", ylabel="multiplier", xticks=k)
    ax.legend()
    row = ["`fp.learn`", error, ", ".join(map(str, unexcited)), duration(seconds)]
    is_met = error <= 1e-12 and unexcited == list(range(6, 17))
    return [
        table(["method", "largest error of the five multipliers", "`.unexcited`", "time"], [row]),
        verdict("five multipliers to 1e-12, and the other eleven reported", is_met),
        page.picture("heat_operator", figure, "The learnt multipliers"),
    ]


def _trained_fno(inputs, outputs, seconds):
    torch.manual_seed(0)
    network, given, wanted = fno(), tensor(inputs[:, None]), tensor(outputs[:, None])

    def loss():
        batch = torch.randint(len(given), (20,))
        missed = network(given[batch]) - wanted[batch]
        return (missed.norm(dim=2) / wanted[batch].norm(dim=2)).mean()

    history = train(network, loss, Budget(seconds=seconds, rate=5e-3))
    return lambda values: network(tensor(values[:, None]))[:, 0].detach().numpy(), history


def _refuses(learnt, values):
    try:
        learnt(values)
    except fp.AccuracyError:
        return True
    return False


def burgers_operator(page):
    (inputs, outputs), (test, truth) = pairs(1000, seed=0), pairs(200, seed=1)
    learnt, seconds = timed(fp.learn, inputs, outputs)
    # tol=1 keeps the inputs that it would refuse, so that both methods answer the same questions.
    results = {"`fp.learn`": (learnt(test, tol=1), seconds)}
    for allowed in (seconds, 50 * page.effort):
        function, history = _trained_fno(inputs, outputs, allowed)
        results[f"FNO, {history.steps / 50:.0f} epochs"] = function(test), history.seconds
    errors = {
        name: np.linalg.norm(values - truth, axis=1) / np.linalg.norm(truth, axis=1)
        for name, (values, _) in results.items()
    }
    rows = [
        [name, e.mean(), np.median(e), e.max(), duration(results[name][1])]
        for name, e in errors.items()
    ]
    ours, *_, theirs = errors.values()
    figure, (example, spread) = panels(1, 2)
    x, typical = 2 * np.pi * np.arange(POINTS) / POINTS, np.argsort(ours)[len(ours) // 2]
    example.plot(x, test[typical], color="0.7", label="u(0)")
    example.plot(x, truth[typical], "k", label="u(1)")
    example.plot(x[::2], results["`fp.learn`"][0][typical, ::2], ".", label="fp.learn")
    example.set(xlabel="x", title="the test sample of median error")
    for name, e in errors.items():
        spread.semilogy(np.sort(e), label=name.strip("`"))
    spread.set(xlabel="test samples, in order of error", ylabel="relative L2 error")
    example.legend()
    spread.legend()
    is_met = ours.mean() <= theirs.mean() and seconds <= history.seconds / 10
    return [
        table(["method", "mean test error", "median", "worst", "fitting time"], rows),
        f"`learn` estimates its error as {learnt.error_estimate:.1e}. Against the longer FNO run, "
        f"its mean error is {ours.mean() / theirs.mean():.2f} times as large, its worst "
        f"{ours.max() / theirs.max():.2f} times, and its time {seconds / history.seconds:.3f} "
        f"times. With its default `tol` it refuses {sum(_refuses(learnt, u) for u in test)} of the "
        "test inputs as unlike its samples; the table includes those.",
        verdict("the FNO's mean error in a tenth of its time", is_met),
        page.picture(
            "burgers_operator", figure, "A prediction, and the errors of all test samples"
        ),
    ]
