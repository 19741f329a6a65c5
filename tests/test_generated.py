"""A quick sample of the generated problems."""

import pytest
from generated import generate

import fenpde as fp


@pytest.mark.parametrize(
    ("seed", "rough"), [(s, False) for s in range(24)] + [(s, True) for s in (*range(8), 22)]
)
def test_within_tolerance(seed, rough):
    case = generate(seed, rough)
    assert case.error(fp.solve(case.problem, tol=case.tol)) <= case.tol
