"""What the plots hold: their data, labels and layout."""

import subprocess
import sys

import numpy as np
import pytest
from data.known import ell, everything, hole, plane_wave, square, t, two_rooms, u, v, x, y, z

import fenpde as fp

pytest.importorskip("matplotlib").use("Agg")
plt = pytest.importorskip("matplotlib.pyplot")

ball = fp.Ball({x: 0, y: 0, z: 0}, radius=1)


@pytest.fixture(autouse=True)
def drawn_and_closed():
    yield
    try:
        for number in plt.get_fignums():
            plt.figure(number).canvas.draw()
    finally:
        plt.close("all")


def titles(figure):
    return [ax.get_title() for ax in figure.axes]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_curve_resolves_thin_patches_and_breaks_at_gaps():
    line = fp.Box({x: (0, 1)}) | fp.Box({x: (2, 3)})
    ax = plane_wave(line, 3, cuts=[1e-6])[1].plot(color="red")
    xs, ys = ax.lines[0].get_data()
    np.testing.assert_allclose(ys, np.cos(3 * xs), atol=1e-12)
    assert (xs < 1e-6).sum() > 10
    assert xs[np.flatnonzero(np.isnan(xs))[0] - 1] == 1
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.lines[0].get_color()) == ("x", "u", "red")


def test_a_map_follows_the_shape():
    _, given = plt.subplots()
    assert plane_wave(ell - hole, 1, 2)[1][u.diff(x)].plot(given, resolution=20, vmin=-2) is given
    picture = given.collections[0]
    centres = np.array([path.vertices[:3].mean(axis=0) for path in picture.get_paths()])
    assert (ell - hole).contains(centres, 1e-4).all()
    assert picture.get_clim() == pytest.approx((-2, 1), abs=1e-2)
    assert (given.get_title(), given.get_ylabel(), given.get_aspect()) == ("u_x", "y", 1)
    assert picture.colorbar.ax.get_ylabel() == "u_x"


def test_default_slices():
    _, solution = plane_wave(ball, 1, 2, 3)
    assert titles(solution.plot(resolution=8)) == ["u at z = 0", "u at y = 0", "u at x = 0"]
    assert solution.plot(plt.subplots()[1], resolution=8).get_title() == "u at z = 0"
    _, solution = plane_wave(square * fp.Time(t, 0, 2), 1, 2, 3)
    assert titles(solution.plot(resolution=8)) == ["u at t = 0", "u at t = 1", "u at t = 2"]
    ax = solution.plot(at={t: [0, 0.5], x: 1})
    assert legend(ax) == ["x = 1, t = 0", "x = 1, t = 0.5"]
    ys, values = ax.lines[1].get_data()
    assert values == pytest.approx(np.cos(2.5 + 2 * ys))


def test_several_unknowns_and_complex_values():
    solution = two_rooms()
    assert titles(solution.plot(resolution=8)) == ["u", "Re v", "Im v"]
    assert solution[v].plot(plt.subplots()[1], resolution=8).get_title() == "|v|"
    assert legend(solution.plot(plt.subplots()[1], at={y: 0.5})) == ["u", "Re v", "Im v"]
    assert len(everything().plot(at={t: 1}, resolution=8).axes) == 3


def test_residuals():
    _, solution = plane_wave(square, 1, 2)
    with pytest.raises(fp.ProblemError, match="loaded from a file"):
        solution.plot_residual()
    solution.equations = ((fp.laplacian(u, x, y) + 5 * u - 1e-3 * x, square), (u, square.boundary))
    picture = solution.plot_residual(resolution=8).collections[0]
    assert picture.get_clim() == pytest.approx((1e-9, 1e-3))
    xs, values = solution.plot_residual(at={y: 0.5}).lines[0].get_data()
    assert values == pytest.approx(1e-3 * xs, abs=1e-14)


@pytest.mark.parametrize(
    ("region", "labels"),
    [
        (ell - hole, [*(f"edge {i}" for i in range(6)), str(hole)]),
        (square.face(x, 1) * fp.Time(t, 0, 1), ["face(x, 1)"]),
        (
            fp.Box({x: (0, 1)}, periodic=[x]) * fp.Time(t, 0, 1),
            ["periodic in x", "initial", "final"],
        ),
        (fp.Box({x: (0, 2)}), ["face(x, 0)", "face(x, 2)"]),
        (ball & fp.Box({x: (-2, 2), y: (-2, 2), z: (0, 2)}), [str(ball), "face(z, 0)"]),
    ],
)
def test_previews_name_the_boundary_parts(region, labels):
    assert legend(region.plot()) == labels


def test_points_are_previewed():
    assert fp.Points({x: [0, 1], y: 2}).plot().lines[0].get_xydata().tolist() == [[0, 2], [1, 2]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": {x: 9}}, "misses"),
        ({"at": {z: 0}}, "at must map"),
        ({"at": {x: 1, y: 1}}, "leave one or two free"),
        ({"ax": {x: 1}}, "must be Matplotlib Axes"),
        ({"resolution": 0}, "at least 1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(fp.ProblemError, match=message):
        two_rooms().plot(**options)
    assert not plt.get_fignums()


def test_matplotlib_is_optional(monkeypatch):
    check = "import fenpde, sys; assert not {'matplotlib', 'meshio'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    for thing in square, two_rooms():
        with pytest.raises(fp.ProblemError, match=r"fenpde\[plot\]"):
            thing.plot()
