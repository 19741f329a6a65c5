import os
import subprocess
import sys
from pathlib import Path

SCRIPT = """
import hashlib, catalogue, fenpde as fp, sympy
for _ in range(int(__import__("sys").argv[1])):
    sympy.Dummy()
for case in (catalogue.kovasznay(), catalogue.nafems_t4(), catalogue.electrodes()):
    weights = fp.solve(case.problem).expansion.weights.values()
    print(hashlib.sha256(b"".join(w.tobytes() for w in weights)).hexdigest())
"""


def test_another_process_gives_the_same_bits():
    def run(hash_seed, earlier_symbols):
        environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
        command = [sys.executable, "-c", SCRIPT, earlier_symbols]
        return subprocess.check_output(command, cwd=Path(__file__).parent, env=environment)

    first = run("1", "0")
    assert len(first.split()) == 3
    assert run("2", "85") == first == run("3", "970")
