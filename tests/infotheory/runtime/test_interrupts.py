import signal
import threading

import numpy as np
import pytest

from infotheory.runtime.interrupts import LONG_CALL, interruptible
from infotheory.runtime.threads import LARGE_WORK, run

LONG = np.broadcast_to(0.0, LONG_CALL)
pytestmark = pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")


@pytest.fixture
def blocked():
    """A call that presses Ctrl-C once, and cannot return until the test is over."""
    is_over, first, calls = threading.Event(), threading.Lock(), []

    def call(_):
        calls.append(threading.current_thread())
        if first.acquire(blocking=False):
            threading.Timer(0.05, signal.pthread_kill, [threading.main_thread().ident, 2]).start()
        is_over.wait()

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield call, calls, is_over
    is_over.set()
    signal.signal(signal.SIGINT, previous)


def test_ctrl_c_does_not_wait_for_a_long_library_call(blocked):
    call, calls, _ = blocked
    with pytest.raises(KeyboardInterrupt):
        interruptible(call)(LONG)
    assert calls[0] is not threading.main_thread()


def test_ctrl_c_does_not_wait_for_tasks_and_starts_no_more(blocked):
    call, calls, is_over = blocked
    with pytest.raises(KeyboardInterrupt):
        run(call, range(100), 2, LARGE_WORK)
    is_over.set()
    for thread in list(calls):
        thread.join()
    assert len(calls) <= 2


def test_a_long_call_keeps_numpys_error_settings_and_raises_its_errors():
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        interruptible(np.log)(LONG)


def test_a_kernel_is_compiled_away_from_the_main_thread():
    from numba.core import event

    from infotheory.runtime.compiler import kernel

    threads = []

    class Listener(event.Listener):
        def on_start(self, _):
            threads.append(threading.current_thread())

        on_end = on_start

    scope = {}
    exec("def double(x):\n    return 2 * x", scope)  # With no file, it is never in the cache.
    with event.install_listener("numba:compile", Listener()):
        assert kernel(scope["double"])(2) == 4
    assert threads
    assert threading.main_thread() not in threads
