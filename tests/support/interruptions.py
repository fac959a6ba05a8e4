"""Proxy hooks that cut a run off, or hold it still while another one works."""

import threading

from sandbox import LoseReply, Reset, eventually


class CutOff:
    """Lets some requests through, loses the reply to the next, and drops the rest, as if the run were killed."""

    def __init__(self):
        self.remaining = None
        self._lock = threading.Lock()

    def __call__(self, _request):
        with self._lock:
            if self.remaining is None:
                return None
            self.remaining -= 1
            return None if self.remaining >= 0 else LoseReply() if self.remaining == -1 else Reset()


class Pause:
    """Lets `skip` requests that match through. The next match, and every request after it, waits for `resume`."""

    def __init__(self, matches, skip=0):
        self._matches, self._skip = matches, skip
        self._lock = threading.Lock()
        self._reached, self._resumed = threading.Event(), threading.Event()

    def __call__(self, request):
        with self._lock:
            if self._matches(request):
                self._skip -= 1
                if self._skip < 0:
                    self._reached.set()
        if self._reached.is_set():
            self._resumed.wait(60)

    def wait_for(self, run):
        """Return once the run, a Future, is held or has ended without getting that far."""
        eventually(lambda: self._reached.is_set() or run.done())

    def resume(self):
        self._resumed.set()
