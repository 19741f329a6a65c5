"""Times fenpde beside a peer in the same run, and prints every comparison as one table."""

from __future__ import annotations

import statistics
from collections import defaultdict

import pytest
from timing import Race

import fenpde as fp
from fenpde._native import instruction_set

_ROWS = pytest.StashKey[list]()
_COLUMNS = {
    "case": "{}",
    "seconds": "{:.3g}",
    "error": "{:.0e}",
    "peer": "{}",
    "peer_seconds": "{:.3g}",
    "peer_error": "{:.0e}",
    "speedup": "{:.2f}",
    "given_seconds": "{:.3g}",
    "given_speedup": "{:.2f}",
    "note": "{}",
}


@pytest.fixture
def race(benchmark, request):
    yield Race(benchmark)
    benchmark.skipped = benchmark.stats is None  # or a failed warm-up is reported a second time
    row = {"case": request.node.name.removeprefix("test_"), **benchmark.extra_info}
    request.config.stash.setdefault(_ROWS, []).append(row)


def _means(rows):
    groups = defaultdict(list)
    for row in rows:
        if "[" in row["case"] and "peer" in row:
            groups[row["case"].partition("[")[0]].append(row)
    for name, attempts in groups.items():
        if len(done := [row for row in attempts if "speedup" in row]) > 2:
            keys = {"speedup", "given_speedup"} & done[0].keys()
            yield {
                "case": f"{name}: geometric mean",
                **{key: statistics.geometric_mean(row[key] for row in done) for key in keys},
                "note": f"{len(done)} of {len(attempts)} cases",
            }


def pytest_terminal_summary(terminalreporter, config):
    if not (rows := config.stash.get(_ROWS, [])):
        return
    terminalreporter.section(f"fenpde on {instruction_set}, threads: {fp.get_threads()}")
    lines = [[name.replace("_", " ") for name in _COLUMNS], ["---"] * len(_COLUMNS)]
    for row in [*rows, *_means(rows)]:
        lines.append([form.format(row[n]) if n in row else "" for n, form in _COLUMNS.items()])
    for line in lines:
        terminalreporter.write_line(f"| {' | '.join(line)} |")
