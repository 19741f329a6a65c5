"""Regions as a user builds them: their parts, their samples, and the input they refuse."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

from fenpde.errors import ProblemError
from fenpde.geometry import Ball, Box, Cell, Implicit, Points, Polygon, Time, interface, spread

x, y, z, t = sp.symbols("x y z t")
square = Box({x: (-1, 1), y: (-1, 1)})
cube = square * Box({z: (-1, 1)})
ell = square - Box({x: (0, 1), y: (0, 1)})
disc = Ball({x: 0, y: 0}, 1)
hole = Ball({y: 0, x: 0.4}, 0.2)
plate = disc - hole
triangle = Polygon((x, y), [(0, 0), (0, 1), (1, 0), (0, 0)])
ellipse = Implicit(x**2 + 4 * y**2 < 1, within=square)
cavity = cube - Ball({x: 0.2, y: 0, z: 0}, 0.01)
time = Time(t, 0, 2)
solids = [square, ell, plate, triangle, ellipse, cavity, plate * time, ell * Box({z: (0, 1)})]


def cell(lower, upper, across=12.0, count=200, clustered=True):
    lower, upper = np.array(lower, float), np.array(upper, float)
    return Cell(lower, upper, np.full(len(lower), across), count, clustered)


def sample(region, lower=None, upper=None, seed=0, **options):
    if lower is None:
        lower, upper = region.solid.lower, region.solid.upper
    return region.sample(cell(lower, upper, **options), np.random.default_rng(seed))


def measure(region):
    return region.quadrature(region.solid.lower, region.solid.upper, 24)[1].sum()


@pytest.mark.parametrize("dimension", [1, 2, 3, 20])
def test_spread_is_more_even_than_chance(dimension):
    points = spread(1000, dimension, np.random.default_rng(0))
    for column in points.T:
        assert np.abs(np.histogram(column, 10, (0, 1))[0] - 100).max() <= 6


@pytest.mark.parametrize("solid", solids, ids=repr)
def test_samples_lie_in_the_solid_and_normals_point_out(solid):
    solid = pickle.loads(pickle.dumps(solid))
    inner, (wall, normals) = sample(solid).points, sample(solid.boundary)
    assert len(inner) == 200
    assert not np.array_equal(inner, sample(solid, seed=1).points)
    assert solid.contains(inner).all()
    assert not solid.boundary.contains(inner).any()
    assert solid.contains(wall).all()
    assert solid.boundary.contains(wall).all()
    assert_allclose(np.linalg.norm(normals, axis=1), 1, rtol=1e-14)
    assert solid.contains(wall - 1e-9 * normals).all()
    assert not solid.contains(wall + 1e-9 * normals).any()
    assert solid.contains(wall + 1e-9 * normals, slack=1e-8).all()
    assert solid.contains(solid.grid(7).points).all()


@pytest.mark.parametrize("solid", solids, ids=repr)
def test_each_piece_gets_exactly_the_count_when_the_density_is_unlimited(solid):
    for part in solid.boundary.parts:
        assert len(sample(part, across=np.inf, count=37, clustered=False).points) == 37


def test_curved_walls_are_exact():
    (px, py), normals = (array.T for array in sample(ellipse.boundary))
    assert_allclose(px**2 + 4 * py**2, 1, rtol=1e-14)
    assert_allclose(normals, np.array([px, 4 * py]) / np.hypot(px, 4 * py), atol=1e-13)


def test_a_wall_on_the_side_of_a_cell_belongs_to_the_solids_side():
    notch = ell.face(x, 0)
    assert (sample(notch, [-1, 0], [0, 1]).points[:, 0] == 0).sum() >= 4
    assert not len(sample(notch, [0, 0], [1, 1]).points)
    assert ell.clip(np.zeros(2), np.ones(2)) is None
    assert not ell.contains(np.array([[1.0, 0.5], [1.0, 1.0]])).any()


def test_clip_is_tight():
    bounds = disc.clip(np.array([0.6, 0.0]), np.array([2.0, 2.0]))
    assert_allclose(bounds, [[0.6, 0], [1, 0.8]])
    bounds = plate.clip(np.array([0.4, 0.0]), np.array([0.52, 0.2]))
    assert_allclose(bounds, [[0.4, 0.16], [0.52, 0.2]])
    assert plate.clip(np.array([0.35, -0.05]), np.array([0.45, 0.05])) is None
    assert cavity.clip(np.array([0.199, 0, 0]), np.array([0.201, 0.001, 0.001])) is None


def test_threads_that_share_a_shape_all_find_their_cells():
    shared = Ball({x: 0, y: 0}, 1)
    cells = [(np.zeros(2), np.full(2, size)) for size in np.linspace(0.1, 0.9, 10_000)]

    def misses(_):
        return sum(shared.clip(*bounds) is None for bounds in cells)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert sum(pool.map(misses, range(4))) == 0
    finally:
        sys.setswitchinterval(interval)


def test_thin_shapes_and_small_holes_get_their_points():
    radii = np.linalg.norm(sample(disc - Ball({x: 0, y: 0}, 1 - 1e-7)).points, axis=1)
    assert len(radii) > 100
    assert ((radii >= 1 - 1e-7) & (radii <= 1)).all()
    pinhole = Ball({x: 0.3, y: 0.1}, 1e-7)
    assert len(sample((square - pinhole).boundary_of(pinhole)).points) >= 24
    assert (np.abs(sample(cavity.boundary).points).max(axis=1) < 0.3).sum() > 100


def test_cross_sections_leave_out_holes_and_walls():
    points = sample(plate, [0.4, -1], [0.4, 1]).points
    assert (points[:, 0] == 0.4).all()
    assert min((points[:, 1] > 0.2).sum(), (points[:, 1] < -0.2).sum()) >= 4
    assert np.abs(points[:, 1]).min() > 0.2
    assert sample(ell, [0, -1], [0, 1]).points[:, 1].max() < 0
    assert sample(time, [0.5], [0.5]).points.tolist() == [[0.5]]


def test_time_and_periodic_sides_are_not_boundary():
    channel = Box({x: (-1, 1), y: (-1, 1)}, periodic=[x]) - hole
    assert channel.periodic == (x,)
    assert channel.corners == ()
    assert measure(channel.boundary) == pytest.approx(4 + 0.4 * np.pi)
    assert not sample((channel * time).boundary).normals[:, 2].any()
    points, normals = sample((plate * time).initial)
    assert not points[:, 2].any()
    assert (normals == [0, 0, -1]).all()
    assert sample(time.final).normals.tolist() == [[1]]


@pytest.mark.parametrize(
    ("part", "size"),
    [
        (plate.boundary_of(hole), 0.4 * np.pi),
        (plate.boundary.where(x > 0.7), 2 * np.arccos(0.7)),
        (plate.boundary_of(disc).where((x > 0) & (y > 0)), np.pi / 2),
        (ell.boundary_of(square.face(x, 1)), 1),
        (ell.boundary_of(square), 6),
        (square.boundary.where(x >= 1), 2),
        (square.boundary.where(x > 0) | square.boundary.where(y > 0), 6),
        (triangle.edge(1) | triangle.edge(-1), 1 + 2**0.5),
        ((triangle * time).edge(0), 2),
        ((plate * time).boundary_of(hole), 0.8 * np.pi),
        ((plate * time).boundary_of(hole.boundary * time), 0.8 * np.pi),
        ((square * time).boundary.where((t < 0.5) & (x > 0)), 2),
        (cavity.boundary_of(cube), 24),
        (Ball({x: 0, y: 0, z: 0}, 1).boundary.where(z > 0.5), np.pi),
        (interface(plate, hole), 0.4 * np.pi),
        (interface(hole * time, plate * time), 0.8 * np.pi),
        (interface(square, Box({y: (0, 5), x: (1, 2)})), 1),
        (interface(cube, Box({x: (1, 2), y: (0, 5), z: (0, 5)})), 1),
        (interface(Box({x: (0, 1)}), Box({x: (1, 2)})), 1),
    ],
    ids=lambda value: str(value)[:40],
)
def test_boundary_parts_have_their_size(part, size):
    assert measure(part) == pytest.approx(size, rel=1e-12)


def test_the_normal_of_an_interface_points_from_the_first_solid_to_the_second():
    wall = interface(plate, hole)
    points, normals = sample(wall)
    assert wall.sides == (plate, hole)
    assert_allclose(points + 0.2 * normals - [0.4, 0], 0, atol=1e-15)


def test_corners():
    def openings(solid):
        return sorted(round(corner.opening / np.pi, 9) for corner in solid.corners)

    assert openings(ell * time) == [0.5] * 5 + [1.5]
    assert openings(square | Box({x: (1, 2), y: (-1, 1)})) == [0.5] * 4
    assert openings(square | Ball({x: 1, y: 0}, 1)) == [0.5, 0.5, 1, 1]
    assert openings(square - Ball({x: 0.5, y: 0}, 0.5)) == [0, 0] + [0.5] * 4
    assert openings(disc & square) == openings(ellipse) == []
    assert_allclose(ell.corner_at([0, 0])[1:], (np.pi / 2, 1.5 * np.pi))
    assert_allclose(disc.corner_at([1, 0])[1:], (np.pi / 2, np.pi))


def test_ends_and_points_near_them():
    part = (square * time).face(y, 1).where(x > 0.3)
    assert part.ends.tolist() == [[0.3, 1], [1, 1]]
    points, normals = part.plane_part.near(np.array([0.3, 1]), np.array([1e-12, 0.5, 0.8]))
    assert_allclose(points - [0.3, 1], [[1e-12, 0], [0.5, 0]], rtol=1e-3)
    assert (normals == [0, 1]).all()
    assert len(disc.boundary.near(np.array([1.0, 0]), np.array([0.1])).points) == 2
    assert not len(disc.boundary.ends)
    assert (Box({x: (0, 1)}) * time).initial.plane_part is None


def test_holes():
    ((centre, radius),) = (plate * time).holes
    assert (*centre, radius) == (0.4, 0, 0.2)
    ((centre, radius),) = (square - Box({x: (0.1, 0.102), y: (0, 0.001)})).holes
    assert_allclose((*centre, radius), (0.101, 0.0005, 0.0005), rtol=0.02)
    assert [found.radius for found in cavity.holes] == [0.01]
    assert ell.holes == ()


def test_points():
    given = np.array([0.0, 0.5, 1.0])
    points = Points({x: given, y: 2})
    given[0] = 7
    assert sample(points, [0, 0], [0.5, 2]).points.tolist() == [[0, 2], [0.5, 2]]
    assert points.contains(np.array([[0.5, 2], [0.6, 2]])).tolist() == [True, False]
    assert sample(points * time, [0, 0, 0], [1, 2, 1]).points.shape == (36, 3)


def test_many_dimensions():
    symbols = sp.symbols("x:100")
    assert sample(Box(dict.fromkeys(symbols, (0, 1))).boundary, count=3).points.shape == (600, 100)
    ball = Ball(dict.fromkeys(symbols[:20], 0), 1)
    shell = ball - Ball(dict.fromkeys(symbols[:20], 0), 0.5)
    assert len(sample(shell).points) == 200
    assert_allclose(np.linalg.norm(sample(ball.boundary).points, axis=1), np.ones(200))


def test_solids_are_values():
    assert {plate * time, (disc - hole) * Time(t, 0, 2), disc * time - hole * time} == {
        plate * time
    }
    assert square == Box({y: (-1, 1), x: (-1, 1)}) != ell
    with pytest.raises(AttributeError):
        disc.radius = 2
    with pytest.raises(ValueError, match="read-only"):
        square.lower[0] = 0


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Box({x: (1, 0)}), "smaller end first"),
        (lambda: Box({"x": (0, 1)}), "SymPy symbols"),
        (lambda: Box({x: (0, sp.oo)}), "infinity"),
        (lambda: Box({x: (0, y)}), "must be a number"),
        (lambda: Box({x: (0, 1)}, periodic=[y]), "choose among"),
        (lambda: Ball({x: 0}, -1), "positive"),
        (lambda: Polygon((x, y), [(0, 0), (1, 1), (1, 0), (0, 1)]), "edges 0 and 2"),
        (lambda: Polygon((x, y), [(0, 0), (1, 1), (2, 2)]), "cross or touch"),
        (lambda: Points({x: [1, 2], y: [1, 2, 3]}), "one shape"),
        (lambda: Implicit(x**2 + y**2 < -1, within=square), "is empty"),
        (lambda: Implicit(x**2 + z < 1, within=square), "uses z"),
        (lambda: Implicit(x**2 - 1, within=square), "expected a condition"),
        (lambda: Implicit(sp.sqrt(x) < y, within=square), "real and finite"),
        (lambda: hole - disc, "is empty"),
        (lambda: square & Box({x: (1, 2), y: (0, 1)}), "is empty"),
        (lambda: square - cube, "same symbols"),
        (lambda: square - square.boundary, "both must be solids"),
        (lambda: square * Time(x, 0, 1), "repeats a coordinate"),
        (lambda: square * 2, "use a Time or a Box"),
        (lambda: square.face(x, 0), "use x = -1 or x = 1"),
        (lambda: square.initial, "has no time"),
        (lambda: time.boundary, "use .initial"),
        (lambda: square.boundary.where(x > 2), "is empty"),
        (lambda: square.boundary.where(x == 1), "write Eq"),
        (lambda: disc.boundary.where(x**2 + y**2 < 1), "boundary_of"),
        (lambda: square.boundary | disc.boundary, "same solid"),
        (lambda: triangle.edge(3), "from 0 to 2"),
        (lambda: interface(disc, hole), "subtract one"),
    ],
)
def test_bad_input_is_refused_with_a_remedy(build, message):
    with pytest.raises(ProblemError, match=message):
        build()


def test_clustered_samples_have_a_layer_behind_walls_that_cut_the_cell():
    px, py = sample(ell, count=600).points.T
    assert ((px > -0.02) & (py > 0.1)).sum() >= 15
    assert ((py > -0.02) & (px > 0.1)).sum() >= 15
