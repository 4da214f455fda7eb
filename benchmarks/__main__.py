"""Time the library beside its peers, and print a Markdown table."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from benchmarks import (  # noqa: F401 (they register their rows)
    classifier,
    distributions,
    glm,
    neighbors,
    selection,
    tables,
    text,
    text_columns,
)
from benchmarks.harness import HEADER, ROWS, Data, Unavailable, report


def main() -> int:
    names = sorted(ROWS, key=lambda name: (0, int(name)) if name.isdigit() else (1, name))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", default=names, help=f"any of: {', '.join(names)}")
    parser.add_argument("--data", type=Path, help="the folder of real data sets")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(names):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    print(HEADER)
    all_met = True
    for name in arguments.rows:
        try:
            for comparison in ROWS[name](Data(arguments.data)):
                line, met = report(name, comparison)
                print(line, flush=True)
                all_met &= met
        except (Unavailable, ModuleNotFoundError) as reason:
            print(f"| {name} | skipped: {reason} |", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
