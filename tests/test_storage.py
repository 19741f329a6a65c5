"""Saving and loading."""

import copy
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from data.known import (
    assemble,
    everything,
    hole,
    k,
    patch,
    plane_wave,
    square,
    t,
    two_rooms,
    wave,
    x,
    y,
)

import fenpde as fp

KEPT = Path(__file__).parent / "data" / "version-1.npz"  # everything().save(KEPT), never rewritten
u = sp.Function("u")(x, y, t)


def rewritten(source, target, edit=None, **members):
    """A copy of a file with valid checksums, an edited header and other members."""
    with np.load(source, allow_pickle=False) as archive:
        contents = dict(archive)
    header = json.loads(contents["header"].tobytes())
    if edit:
        edit(header)
    contents["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(target, **{**contents, **members})
    return target


@pytest.fixture
def small(tmp_path):
    plane_wave(square - fp.Ball({x: 0, y: 0}, 0.5), 1, 2, cuts=[0.7])[1].save(tmp_path / "s.npz")
    return tmp_path / "s.npz"


def test_the_kept_file_still_gives_its_values():
    solution = fp.load(KEPT)
    for a, b, time, window in (0.5, 0.5, 0.25, 1), (-0.6, -0.7, 1.5, 2):
        zeta = (complex(a, b) * np.exp(-0.75j * np.pi)) ** (2 / 3)
        real = np.tanh(a + 2 * b + 3 * time + 0.1) + np.hypot(a + 0.5, b - 0.4)
        real += (zeta.real + zeta.imag) * np.cos(time)
        exact = complex(real, np.cos(a + b + window * time))
        assert solution[u](a, b, time) == pytest.approx(exact, abs=1e-14)
    outside = np.isnan(solution[u]([-0.5, 0.5, 0.999, 1.1], [0.4, -0.5, 0.999, 0.3], 0))
    assert outside.tolist() == [True, True, True, False]
    assert solution.parameters == {k: pytest.approx(np.cos(1))}
    assert (solution.standard_errors, solution.error_estimate) == ({k: 0.01}, 1e-13)
    assert solution.integral(1, hole.boundary) == pytest.approx(0.4 * np.pi)


@pytest.mark.parametrize("build", [everything, two_rooms])
def test_a_round_trip_changes_nothing(tmp_path, build):
    original = build()
    original.save(tmp_path / "no suffix")
    assert [path.name for path in tmp_path.iterdir()] == ["no suffix"]
    loaded = fp.load(str(tmp_path / "no suffix"))
    assert (loaded.report, loaded.unknowns) == (original.report, original.unknowns)
    assert loaded.standard_errors == original.standard_errors
    for unknown in original.unknowns:
        points = np.random.default_rng(0).uniform(-1, 2, (len(unknown.args), 500))
        for term in unknown, unknown.diff(x, y):
            np.testing.assert_array_equal(loaded[term](*points), original[term](*points))


def test_names_and_assumptions_are_kept(tmp_path):
    r, s = sp.Symbol("1/0 + r", positive=True), sp.Dummy("s")
    w, box = sp.Function("θ", real=True)(s, r), fp.Box({r: (1, 2), s: (0, 1)}, periodic=[s])
    assemble((w, box, patch(box, wave(1, 2)))).save(tmp_path / "s.npz")
    loaded = fp.load(tmp_path / "s.npz")
    assert loaded[r * w.diff(s)](1.5, 2) == pytest.approx(-2 * np.sin(4.5))
    assert loaded.domains == (box,)


def test_a_failed_save_keeps_the_old_file(small, monkeypatch):
    def full(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    before = small.read_bytes()
    monkeypatch.setattr(np, "savez", full)
    with pytest.raises(fp.ProblemError, match="No space left"):
        two_rooms().save(small)
    assert small.read_bytes() == before
    assert list(small.parent.iterdir()) == [small]


def test_a_callable_in_a_shape_is_refused(tmp_path):
    shape = fp.Implicit(fp.function(np.square, x) < 0.5, within=square)
    with pytest.raises(fp.ProblemError, match="cannot hold"):
        plane_wave(shape, 1, 1)[1].save(tmp_path / "s.npz")


def test_damage_is_reported_or_harmless(small):
    data, rng = small.read_bytes(), np.random.default_rng(0)
    for trial in range(300):
        damaged = np.frombuffer(data, np.uint8).copy()
        # The last bytes hold the archive's directory, which no checksum covers.
        damaged[-rng.integers(1, len(data) if trial % 2 else 220, 2)] = rng.integers(0, 256, 2)
        small.write_bytes(damaged[: rng.integers(len(data)) if trial % 10 == 0 else None].tobytes())
        try:
            assert fp.load(small)(0.9, 0.5) == pytest.approx(np.cos(1.9), abs=1e-15)
        except fp.ProblemError as error:
            assert "damaged" in str(error)


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


def test_any_wrong_entry_is_reported_or_harmless(small, tmp_path):
    rng = np.random.default_rng(0)
    junk = [None, -1, 0, 1, 3, 10**30, 0.5, True, "x", [], {}, [10**12, 2], [[0]]]

    def spoil(header):
        found = list(places(header))
        node, key = found[rng.integers(len(found))]
        node[key] = copy.deepcopy(junk[rng.integers(len(junk))])

    refused = 0
    for _ in range(300):
        try:
            fp.load(rewritten(small, tmp_path / "spoilt.npz", spoil))(0.9, 0.5)
        except fp.ProblemError:
            refused += 1
    assert refused > 200


TEN = ["rational", 10, 1]


@pytest.mark.parametrize(
    "term",
    [
        ["Pow", TEN, ["Pow", TEN, TEN]],
        ["Pow", ["Pow", ["Pow", TEN, ["rational", 300, 1]], ["rational", 999, 1]], TEN],
        ["exp", ["Mul", ["rational", 10**18, 1], ["log", TEN]]],
        ["sin", ["exp", ["exp", ["exp", TEN]]]],
        ["rational", "1 + 1", 1],
        ["float", "1"],
        ["sin", "1 + 1"],
        ["sympify", "1"],
        ["rational", 1, 0],
    ],
)
def test_expressions_are_only_data(small, tmp_path, term):
    def edit(header):
        layout = header["layouts"][0]
        condition = ["StrictLessThan", ["coordinate", 0], term]
        box = layout["domain"]["operands"][:1]
        layout["domain"] = {"kind": "implicit", "operands": box, "condition": condition}

    with pytest.raises(fp.ProblemError, match="damaged"):
        fp.load(rewritten(small, tmp_path / "edited.npz", edit))


def test_foreign_newer_and_oversized_files(small, tmp_path):
    other = tmp_path / "other.npz"
    with pytest.raises(fp.ProblemError, match="no readable file"):
        fp.load(other)
    np.savez(other, a=np.ones(3))
    with pytest.raises(fp.ProblemError, match="not a saved fenpde solution"):
        fp.load(other)
    with pytest.raises(fp.ProblemError, match=r"version 2.*upgrade"):
        fp.load(rewritten(small, other, fenpde_version=np.array([2])))
    for numbers in np.array([{}], object), np.ones((2, 40)), np.ones(3), np.full(99, np.nan):
        with pytest.raises(fp.ProblemError, match="damaged"):
            fp.load(rewritten(small, other, numbers=numbers))
    with zipfile.ZipFile(small) as source, zipfile.ZipFile(other, "w") as target:
        for name in "fenpde_version.npy", "header.npy":
            target.writestr(name, source.read(name))
        with target.open("numbers.npy", "w") as member:
            huge = {"descr": "<f8", "fortran_order": False, "shape": (10**15,)}
            np.lib.format.write_array_header_1_0(member, huge)
    with pytest.raises(fp.ProblemError, match="declares a length"):
        fp.load(other)
