import signal
import sys
import threading

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.threads import for_each
from ansible_collections.slipway.k8s.plugins.module_utils.engine.scheduler import Scheduler, Step
from sandbox import eventually

RUNNERS = {
    "for_each": lambda work: for_each([1], lambda _item: work(), workers=1),
    "scheduler": lambda work: Scheduler([Step("hung", work)], workers=1, retry_timeout=0).run(),
}


def main_thread_is_joining():
    frame = sys._current_frames()[threading.main_thread().ident]
    return "join" in (frame.f_code.co_name, frame.f_back.f_code.co_name)


@pytest.mark.parametrize("run", RUNNERS.values(), ids=RUNNERS)
def test_a_signal_that_lands_on_a_hung_worker_still_stops_the_caller(run):
    released, returned = threading.Event(), threading.Event()

    def hang():
        eventually(main_thread_is_joining)
        signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
        released.wait(30)
        returned.set()

    earlier = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(hang)
        assert not returned.is_set()
    finally:
        released.set()
        signal.signal(signal.SIGUSR1, earlier)
