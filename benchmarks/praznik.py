"""Runs praznik, an R package, on a table of category columns. R times itself."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Measured, Unavailable

_NOT_INSTALLED = 3
_SCRIPT = """
if (!requireNamespace("praznik", quietly = TRUE)) quit(status = {not_installed})
library(praznik)
codes <- matrix(readBin("codes", "integer", {rows} * {columns}), {rows})
all <- as.data.frame(lapply(seq_len({columns}), function(j) factor(codes[, j])))
X <- all[-{columns}]
Y <- all[[{columns}]]
times <- c()
for (run in 1:4) {{
  start <- Sys.time()
  answer <- {call}
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}}
writeBin(c(min(times), as.numeric(answer)), "answer")
"""


def praznik(call: str, table: pd.DataFrame) -> Measured:
    """`call` sees the table as `all`, its last column as `Y`, and the others as `X`."""
    if shutil.which("Rscript") is None:
        raise Unavailable("praznik needs Rscript on the PATH")
    rows, columns = table.shape
    script = _SCRIPT.format(rows=rows, columns=columns, call=call, not_installed=_NOT_INSTALLED)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        codes = [pd.factorize(column)[0] for _, column in table.items()]
        np.array(codes, dtype=np.int32).tofile(folder / "codes")
        (folder / "run.R").write_text(script)
        finished = subprocess.run(["Rscript", "run.R"], cwd=folder, check=False)
        if finished.returncode == _NOT_INSTALLED:
            raise Unavailable("the R package praznik is not installed")
        finished.check_returncode()
        numbers = np.fromfile(folder / "answer")
    return Measured(numbers[1:], numbers[0])
