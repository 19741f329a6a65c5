"""Scans over the scale of the features."""

import numpy as np
import pytest

import fenpde as fp
from fenpde import Features, Grid
from fenpde._native import core

example = fp.gallery.oscillating_poisson()
features = Features("cos", 200)
RHO = [20, 60, 100, 140, 200, 400]


def scan(**options):
    return fp.scan(example.problem, **{"features": features, "points": Grid(1000), **options})


def test_list_with_the_exact_solution():
    found = scan(rho=RHO[::-1], exact=example.exact)
    assert found.rho.tolist() == RHO
    assert found.score.min() == pytest.approx(example.errors(found.best).maximum)
    assert found.score.min() < 1e-8 < found.score[0]
    again = fp.solve(example.problem, features=found.best_features, points=Grid(1000))
    assert again(0.3) == pytest.approx(found.best(0.3), abs=1e-12)


def test_list_without_the_exact_solution():
    assert example.errors(scan(rho=np.array(RHO)).best).maximum < 1e-8


def test_search():
    found = scan()
    assert len(found.score) <= 24
    assert example.errors(found.best).maximum < 1e-8


def test_exact_as_an_expression_or_a_callable():
    scores = [
        scan(rho=[60], exact=e).score
        for e in (example.exact.expression, lambda s: example.exact(s))
    ]
    assert scores[0] == pytest.approx(scores[1])


def test_shape_parameter():
    name, shape = next(item for item in core.activation_shapes().items() if item[1])
    key, value = next(iter(shape.items()))
    plain = scan(features=Features(name, 200), rho=[10, 20])
    tuned = scan(features=Features(name, 200), rho=[10, 20], shape={key: [value / 2, 2 * value]})
    assert {value / 2, 2 * value} <= {tried.shape.get(key) for tried in tuned.features}
    assert tuned.score.min() <= plain.score.min()


def test_plot():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    found = scan(rho=RHO)
    axes = found.plot(figure.subplots())
    assert axes.get_yscale() == "log"
    assert axes.lines[0].get_ydata() == pytest.approx(found.score)


@pytest.mark.parametrize(
    "options",
    [
        *[{"rho": rho} for rho in ([], [0], [np.nan], "wide", [[1, 2]])],
        {"features": 3},
        {"features": Features("cos", 10**7)},
        {"points": 10},
        {"exact": "sin"},
    ],
    ids=str,
)
def test_bad_input(options):
    with pytest.raises(fp.ProblemError):
        scan(**options)
