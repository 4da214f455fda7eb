"""The library from threads, after a fork, from a read-only install, and on first import."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import infotheory
import maxent

ROOT = Path(infotheory.__file__).parents[1]
# Large enough that every job takes its compiled, threaded path.
JOBS = """
import numpy as np, infotheory as it, maxent as me

rng = np.random.default_rng(0)
long, wide = rng.integers(5, size=(2, 5_000_000)), rng.integers(3, size=(20_000, 30))
texts = [f"w{a} w{b} " * 40 for a, b in rng.integers(50, size=(8000, 2))]
x = me.Finite(range(200_000))

def jobs(n_jobs=None):
    return (
        it.mutual_information(*long, weights=long[0] / 7, n_jobs=n_jobs),
        it.mi_matrix(wide, n_jobs=n_jobs).to_numpy().tolist(),
        it.rank_terms(texts, wide[:8000, 0], n_jobs=n_jobs).to_dict(),
        me.fit(me.E(x) == 70_000).entropy(),
    )
"""


def run(*parts, cwd=ROOT, **environment):
    program = "".join(map(textwrap.dedent, parts))
    options = {"cwd": cwd, "env": os.environ | environment, "text": True, "timeout": 600}
    return subprocess.check_output([sys.executable, "-c", program], **options).strip()


def test_from_several_threads_at_once():
    program = """
        from concurrent.futures import ThreadPoolExecutor
        first, *others = ThreadPoolExecutor(4).map(jobs, [1, 2, 3, None])
        print([other == first for other in others])
    """
    assert run(JOBS, program) == "[True, True, True]"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_after_a_fork():
    program = """
        import multiprocessing
        before = jobs()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print([after == before for after in pool.map(jobs, [2, 2])])
    """
    assert run(JOBS, program) == "[True, True]"


def test_with_nowhere_to_cache(tmp_path):
    # Permissions do not stop root, but a file in the place of each cache folder stops anyone.
    for package in (infotheory, maxent):
        folder = Path(package.__file__).parent
        shutil.copytree(
            folder, tmp_path / folder.name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for folder in [tmp_path, *(path for path in tmp_path.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    nowhere = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "__pycache__")
    )
    program = "print(jobs()); print(it.__file__)"
    *answer, origin = run(JOBS, program, cwd=tmp_path, **nowhere).splitlines()
    assert Path(origin).resolve().is_relative_to(tmp_path.resolve())
    assert answer == run(JOBS, program).splitlines()[:-1]


def test_small_calls_load_nothing_heavy():
    program = """
        import sys, infotheory as it, maxent as me
        it.mutual_information([0, 1], [0, 1]), it.mi_matrix([0, 1])
        it.rank_terms(["a", "b"], [0, 1])
        me.fit(me.E(me.Finite([0, 1])) == 0.3)
        heavy = {"numba", "sklearn", "matplotlib", "scipy.stats", "polars", "dask"}
        print(heavy & set(sys.modules))
    """
    assert run(program) == "set()"


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_after_ctrl_c_at_any_moment():
    program = """
        import signal
        from scipy import sparse
        normals = rng.normal(size=(5, 20_000))
        words = sparse.csr_array((rng.random((2000, 900)) < 0.02) * 1.0)
        classes = wide[:2000, 0]
        calls = [
            lambda: it.mutual_information(normals[0], normals[1], given=normals[2:].T),
            lambda: it.kl_divergence(normals[:2].T, normals[2:4].T),
            lambda: it.mi_matrix(wide).to_numpy().tolist(),
            lambda: it.rank_terms(texts, wide[:8000, 0], n_jobs=1).to_dict(),
            lambda: me.MaxEntClassifier().fit(words, classes).coef_.tolist(),
            lambda: me.MaxEntClassifier(l1_ratio=1).fit(words, classes > 0).coef_.tolist(),
        ]
        before = [call() for call in calls]
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for call in calls:
            for delay in rng.uniform(0.001, 0.06, 8):
                try:
                    # Python drops an interrupt that lands in a destructor, so it repeats.
                    signal.setitimer(signal.ITIMER_REAL, delay, 5)
                    while True:
                        call()
                except KeyboardInterrupt:
                    signal.setitimer(signal.ITIMER_REAL, 0)
        print([call() for call in calls] == before)
    """
    assert run(JOBS, program) == "True"


def test_every_kernel_gives_the_same_with_the_compiler_off():
    program = """
        import numpy as np, infotheory as it, maxent as me
        from scipy import sparse
        from infotheory.runtime import threads
        threads.LARGE_WORK = 0
        rng = np.random.default_rng(0)
        normals, labels = rng.normal(size=(4, 150)), rng.integers(3, size=(300, 4))
        words = sparse.csr_array((rng.random((40, 720)) < 0.01) * 1.0)
        answers = [
            it.mutual_information(normals[0], normals[0] + normals[1], given=normals[2]),
            it.mutual_information(normals[:2].T, normals[1] + normals[3]),
            it.mi_matrix(labels).to_numpy().sum(),
            it.mutual_information(labels[:, 0], labels[:, 1]),
            it.rank_terms(["a b", "b c", "a a"], [0, 1, 0])["mi"].sum(),
            me.MaxEntClassifier(solver="dual").fit(normals.T, labels[:150, 0]).history_[-1],
            me.MaxEntClassifier(l1_ratio=1).fit(normals.T, labels[:150, 0]).history_[-1],
            me.MaxEntClassifier(9, 1).fit(words, labels[:40, 0] > 0).history_[-1],
        ]
        print(*answers)
    """
    compiled, plain = (run(program, NUMBA_DISABLE_JIT=flag).split() for flag in "01")
    assert list(map(float, plain)) == pytest.approx(list(map(float, compiled)), rel=1e-6)


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize("module", ["numba.core.errors", "numba.np.arraymath", "scipy.stats._fit"])
def test_after_ctrl_c_while_a_first_call_imports(module):
    program = f"""
        import signal, sys, threading, numpy as np, maxent as me
        signal.signal(signal.SIGINT, signal.default_int_handler)

        class PressesCtrlC:
            def find_spec(self, name, path, target=None):
                if name == {module!r}:
                    sys.meta_path.remove(self)
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        def fit():
            return me.MaxEntClassifier(solver="dual").fit(np.eye(3), [0, 1, 2]).predict(np.eye(3))

        sys.meta_path.insert(0, PressesCtrlC())
        try:
            fit()
        except KeyboardInterrupt:
            print(fit())
    """
    assert run(program) == "[0 1 2]"
