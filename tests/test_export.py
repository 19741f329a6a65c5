"""VTK files, read back with meshio."""

import collections
import itertools
import math
import sys

import numpy as np
import pytest
from data.known import ell, everything, hole, plane_wave, square, t, two_rooms, u, x, y, z

import fenpde as fp

meshio = pytest.importorskip("meshio")

cube = fp.Box({x: (0, 1), y: (0, 1), z: (0, 1)})
cavity = fp.Ball({x: 0.4, y: 0.5, z: 0.5}, radius=0.3)


def exported(solution, path, **options):
    solution.export(path, **options)
    return meshio.read(path)


def volumes(mesh, dimension):
    corners = mesh.points[mesh.cells[0].data][..., :dimension]
    return np.linalg.det(corners[:, 1:] - corners[:, :1]) / math.factorial(dimension)


@pytest.mark.parametrize("suffix", [".vtu", ".vtk"])
@pytest.mark.parametrize(
    ("domain", "volume", "tol"),
    [
        (fp.Box({x: (0, 1)}) | fp.Box({x: (2, 2.5)}), 1.5, 1e-12),
        (ell, 3, 1e-12),
        (ell - hole, 3 - 0.04 * np.pi, 1e-4),
        (fp.Polygon((x, y), [(0, 0), (1, 1), (1, 1.001)]), 0.0005, 1e-9),
        (fp.Implicit(x**2 + 4 * y**2 < 1, fp.Box({x: (-2, 2), y: (-1, 1)})), np.pi / 2, 1e-3),
        (square * fp.Time(t, 0, 2), 2, 1e-12),
        (ell * fp.Time(t, 0, 2), 6, 1e-12),
        (cube - fp.Box({x: (0.3, 1), y: (0.3, 1), z: (0.3, 1)}), 1 - 0.7**3, 1e-12),
        (cube - cavity, 1 - 0.036 * np.pi, 1e-2),
    ],
)
def test_cells_fill_the_shape(tmp_path, suffix, domain, volume, tol):
    frequencies = np.arange(1, domain.dimension + 1)
    _, solution = plane_wave(domain, *frequencies)
    mesh = exported(solution, tmp_path / f"u{suffix}", resolution=12)
    sizes = volumes(mesh, domain.dimension)
    assert sizes.min() > 0
    assert sizes.sum() == pytest.approx(volume, rel=tol)
    exact = np.cos(mesh.points[:, : domain.dimension] @ frequencies)
    assert mesh.point_data["u"].ravel() == pytest.approx(exact, abs=1e-9)


@pytest.mark.parametrize("domain", [ell - hole, ell * fp.Time(t, 0, 1), cube - cavity])
def test_cells_meet_side_to_side(tmp_path, domain):
    _, solution = plane_wave(domain, *[1] * domain.dimension)
    mesh = exported(solution, tmp_path / "u.vtu", resolution=8)
    cells = np.sort(mesh.cells[0].data).tolist()
    sides = collections.Counter(s for c in cells for s in itertools.combinations(c, len(c) - 1))
    assert max(sides.values()) == 2
    rim = np.unique([side for side, count in sides.items() if count == 1])
    assert domain.walls.contains(mesh.points[rim, : domain.dimension], 1e-4).all()


def test_thin_patches_get_cells(tmp_path):
    _, solution = plane_wave(square, 1, 1, cuts=[0.5, 0.50001])
    xs = np.unique(exported(solution, tmp_path / "u.vtu").points[:, 0])
    assert ((xs > 0.5) & (xs < 0.50001)).sum() >= 10


def test_several_domains_complex_values_and_fields(tmp_path):
    fields = {"heat <flux>": [-u.diff(x), 0]}
    mesh = exported(two_rooms(), tmp_path / "u.vtk", fields=fields, resolution=6)
    (xs, ys, _), data = mesh.points.T, mesh.point_data
    assert set(data) == {"u", "v_re", "v_im", "heat__flux_"}
    assert volumes(mesh, 2).sum() == pytest.approx(3)
    assert (np.isnan(data["u"].ravel()) == (xs > 1)).all()
    assert data["v_im"].ravel()[xs >= 1] == pytest.approx(np.cos(2 * ys[xs >= 1]))
    assert data["heat__flux_"][xs <= 1] == pytest.approx(np.outer(np.sin(xs[xs <= 1]), [1, 0, 0]))


def test_slices(tmp_path):
    mesh = exported(everything(), tmp_path / "u.vtu", at={t: 1.5}, resolution=6)
    assert not mesh.points[:, 2].any()
    assert mesh.point_data["f"] == pytest.approx(np.cos(mesh.points @ [3, 1, 0]))
    mesh = exported(plane_wave(cube - cavity, 1, 2, 3)[1], tmp_path / "u.vtu", at={y: 0.5})
    assert (mesh.points[:, 1] == 0.5).all()
    assert mesh.point_data["u"] == pytest.approx(np.cos(mesh.points @ [1, 2, 3]))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("u.txt", {}, "end the path"),
        ("u.vtu", {}, "one to three axes"),
        ("u.vtu", {"at": {t: 5}}, "misses the domain"),
        ("u.vtu", {"at": {t: [0, 1]}}, "one number"),
        ("u.vtu", {"at": {t: 0}, "fields": {"u": x}, "resolution": 2}, "two arrays"),
        ("u.vtu", {"at": {t: 0}, "resolution": 10**6}, "lower the resolution"),
        ("no/u.vtu", {"at": {t: 0}, "resolution": 2}, "cannot write"),
    ],
)
def test_refusals_leave_no_file(tmp_path, name, options, message):
    _, solution = plane_wave(cube * fp.Time(t, 0, 1), 1, 1, 1, 1)
    with pytest.raises(fp.ProblemError, match=message):
        solution.export(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_without_meshio(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "meshio", None)
    with pytest.raises(fp.ProblemError, match=r"fenpde\[export\]"):
        two_rooms().export(tmp_path / "u.vtu")
