"""Saves and loads solutions. docs/file-format.md describes the format."""

from __future__ import annotations

import os
import zipfile
from typing import Any

import numpy as np

from fenpde.arrays import Floats
from fenpde.errors import ProblemError
from fenpde.geometry import Solid
from fenpde.problem.formula import Scope
from fenpde.solution import Report, Solution
from fenpde.space.expansion import Expansion, Space
from fenpde.storage import archive
from fenpde.storage.archive import Reader, Writer, index, typed
from fenpde.storage.expressions import decode_symbol, decode_unknown, encode_symbol, encode_unknown
from fenpde.storage.files import as_path
from fenpde.storage.solids import decode_solid, encode_solid
from fenpde.storage.trees import TreeReader, encode_tree

_COUNTS = ("features", "rows", "patches", "windows", "solves")
# What zipfile, json, SymPy, the geometry and the core raise at data of the wrong form.
_MALFORMED = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    ProblemError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
)


def save(solution: Solution, path: str | os.PathLike[str]) -> None:
    target, out = as_path(path), Writer()
    header, numbers = _encode(solution, out), out.numbers
    # Whoever saves can still act on a refusal; whoever loads cannot.
    try:
        if _decode(header, numbers).scope.components.keys() != solution.scope.components.keys():
            raise ValueError("an unknown is not a plain Function or Symbol")
    except _MALFORMED as error:
        raise ProblemError(
            f"a file cannot hold this solution: {_cause(error)}; use pickle or export"
        ) from error
    archive.write(target, header, numbers)


def load(path: str | os.PathLike[str]) -> Solution:
    """Reads a solution that `Solution.save` wrote. Nothing in the file is run as code."""
    source = as_path(path)
    if not (os.path.isfile(source) and os.access(source, os.R_OK)):
        raise ProblemError(f"there is no readable file at {source}; check the path")
    try:
        return _decode(*archive.read(source))
    except archive.NewerFile as version:
        raise ProblemError(
            f"{source} has format version {version}, and this fenpde reads up to version "
            f"{archive.VERSION}; upgrade fenpde"
        ) from None
    except _MALFORMED as error:
        raise ProblemError(
            f"{source} is damaged, or is not a saved fenpde solution: {_cause(error)}. "
            "Copy it again, or write it again with Solution.save"
        ) from error


def _cause(error: Exception) -> str:
    text = f"an entry is missing ({error})" if isinstance(error, LookupError) else str(error)
    return text.partition("\n")[0][:200] or "it ends early"


def _encode(solution: Solution, out: Writer) -> dict[str, Any]:
    coordinates, report = solution.scope.coordinates, solution.report
    space, unknowns = solution.expansion.space, []
    for unknown, components in solution.scope.components.items():
        entry = encode_unknown(unknown, coordinates)
        entry["layout"] = int(space.homes[components[0]][0])
        entry["bases"] = [int(space.homes[component][1]) for component in components]
        if unknown in solution.standard_errors:
            entry["standard_error"] = out.add(solution.standard_errors[unknown])
        unknowns.append(entry)
    return {
        "coordinates": [encode_symbol(c) for c in coordinates],
        "unknowns": unknowns,
        "layouts": [
            {
                # Building a shape can be slow, so a repeated one refers to its first layout.
                "domain": _earlier(solution.domains, position)
                or encode_solid(domain, coordinates, out),
                "tree": encode_tree(tree, solution.expansion, out),
            }
            for position, (domain, tree) in enumerate(
                zip(solution.domains, space.trees, strict=True)
            )
        ],
        "error_estimate": out.add(solution.error_estimate),
        "report": {
            **{name: int(getattr(report, name)) for name in _COUNTS},
            "seconds": out.add(report.seconds),
            "residuals": {label: out.add(value) for label, value in report.residuals.items()},
        },
    }


def _earlier(domains: tuple[Solid, ...], position: int) -> dict[str, Any] | None:
    first = domains.index(domains[position])
    return {"kind": "same", "layout": first} if first < position else None


def _domains(layouts: list[Any], coordinates: tuple[Any, ...], source: Reader) -> tuple[Solid, ...]:
    domains: list[Solid] = []
    for data in (layout["domain"] for layout in layouts):
        if data["kind"] == "same":
            domains.append(domains[index(data["layout"], len(domains))])
        else:
            with np.errstate(all="ignore"):  # absurd sizes overflow on their way to being refused
                domains.append(decode_solid(data, coordinates, source))
    return tuple(domains)


def _number(reference: Any, source: Reader) -> float:
    return float(source.array(reference, finite=False))


def _unknowns(
    entries: list[Any], coordinates: tuple[Any, ...], layouts: int, source: Reader
) -> tuple[Scope, dict[int, tuple[int, int]], dict[Any, float]]:
    """The scope, the home of each component, and the standard errors."""
    components: dict[Any, tuple[int, ...]] = {}
    homes: dict[int, tuple[int, int]] = {}
    standard_errors = {}
    for entry in entries:
        unknown, layout = decode_unknown(entry, coordinates), index(entry["layout"], layouts)
        if unknown in (*components, *coordinates) or len(entry["bases"]) not in (1, 2):
            raise ValueError("an unknown is repeated, or has neither one part nor two")
        own = {len(homes) + k: (layout, index(place)) for k, place in enumerate(entry["bases"])}
        components[unknown] = tuple(own)
        homes.update(own)
        if "standard_error" in entry:
            standard_errors[unknown] = _number(entry["standard_error"], source)
    if len({*coordinates}) < len(coordinates) or not any(u.args for u in components):
        raise ValueError("a coordinate is repeated, or there is no unknown function")
    return Scope(coordinates, components), homes, standard_errors


def _expansion(
    layouts: list[Any], homes: dict[int, tuple[int, int]], dimension: int, source: Reader
) -> Expansion:
    reader, trees = TreeReader(source, dimension), []
    for position, entry in enumerate(layouts):
        places = sorted(place for layout, place in homes.values() if layout == position)
        if not places or places != list(range(len(places))):
            raise ValueError("the unknowns do not match the bases of a layout")
        trees.append(reader.tree(entry["tree"], len(places)))
    return Expansion(Space(tuple(trees), homes), reader.weights)


def _report(data: Any, source: Reader) -> Report:
    return Report(
        {label: _number(value, source) for label, value in data["residuals"].items()},
        seconds=_number(data["seconds"], source),
        **{name: index(data[name]) for name in _COUNTS},
    )


def _decode(header: Any, numbers: Floats) -> Solution:
    source = Reader(numbers)
    coordinates = tuple(decode_symbol(c) for c in typed(header["coordinates"], list))
    layouts, entries = typed(header["layouts"], list), typed(header["unknowns"], list)
    scope, homes, standard_errors = _unknowns(entries, coordinates, len(layouts), source)
    expansion = _expansion(layouts, homes, len(coordinates), source)
    domains = _domains(layouts, coordinates, source)
    for unknown, (first, *_) in scope.components.items():
        if not {*unknown.args} <= {*domains[homes[first][0]].coordinates}:
            raise ValueError("an unknown has an argument that its domain lacks")
    report, estimate = _report(header["report"], source), _number(header["error_estimate"], source)
    solution = Solution(scope, domains, expansion, estimate, report)
    solution.standard_errors = standard_errors
    return solution
