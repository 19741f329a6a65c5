"""Fixtures that several test files share."""

import importlib

import numpy as np
import pytest

import fenpde as fp
from fenpde._native import instruction_sets


@pytest.fixture(params=instruction_sets())
def core(request):
    """Each build of the C++ core that this processor can run."""
    return importlib.import_module(f"fenpde._native.{request.param}")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def two_threads():
    """Runs the threaded code whatever the machine, and undoes the test's own `set_threads`."""
    before = fp.get_threads()
    fp.set_threads(2)
    yield
    fp.set_threads(before)
