"""Imports the build of the C++ core that suits this processor."""

import importlib
import os
from typing import TYPE_CHECKING

from fenpde._native.cpu import instruction_sets

instruction_set = os.environ.get("FENPDE_ISA") or instruction_sets()[-1]
if instruction_set not in instruction_sets():
    raise ImportError(
        f"FENPDE_ISA is {instruction_set!r}, but this processor runs only "
        f"{', '.join(instruction_sets())}; choose one of those, or unset it"
    )

if TYPE_CHECKING:
    from fenpde._native import baseline as core
else:
    core = importlib.import_module(f"{__name__}.{instruction_set}")

__all__ = ["core", "instruction_set", "instruction_sets"]
