"""CPU seconds and peak memory of `worked sudoku solve`: python -m benchmarks.sudoku"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import machine
from worked.sudoku import generate

CASES = [
    ("search", 9, "hidden", 100),
    ("trained", 6, "naked", 100),
    ("trained", 9, "hidden", 10),
    ("constructed", 9, "hidden", 10),
]


def cost(file: Path, solver: str) -> str:
    command = [sys.executable, "-m", "worked", "sudoku", "solve", str(file), "--with", solver]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    usage = os.wait4(process.pid, 0)[2]
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {megabytes:.0f} MB"


def main() -> None:
    print(machine())
    with TemporaryDirectory() as folder:
        file = Path(folder) / "puzzles.txt"
        for solver, side, rules, count in CASES:
            puzzles, _ = generate(side, count, rules=rules)
            for copies in (1, 10):
                file.write_text("".join("".join(map(str, p)) + "\n" for p in puzzles) * copies)
                print(f"{solver}, {count * copies} of {side}x{side}: {cost(file, solver)}")
        file.write_bytes(b"1" * 50_000_000)
        print(f"refusing 50 MB: {cost(file, 'search')}")


if __name__ == "__main__":
    main()
