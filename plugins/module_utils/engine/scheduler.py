"""Run steps concurrently, each with its own retry loop. A step in back-off holds no worker."""

from __future__ import annotations

import heapq
import itertools
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..cluster.errors import OUTAGES, Cause
from ..common.errors import RetryableError, SlipwayError
from ..common.retry import backoff
from ..common.threads import run_in_threads
from ..common.time_limit import GRACE_SECONDS, TimeLimit

_POLL_CAP = 0.5
# A new CRD's kind takes a moment to show, in which its resources must not be overtaken by their webhook.
_DISCOVERY_LAG_SECONDS = 2
_DENIALS = (Cause.FORBIDDEN, Cause.DENIED)
# Once this many steps in a row have run out of time on a silent server, the rest are not tried.
_SILENT_STEPS = 8
# Fewer will do if each was waited for past `retry_timeout`.
_TIMED_OUT_STEPS = 2


@dataclass(eq=False)
class Step:
    name: str
    run: Callable[[], None]
    # A step starts once all of lower tiers are over, or are stuck on something that it may cure.
    tier: int = 0
    holds_back_higher_tiers: bool = True
    # It is skipped if one of these fails.
    needs: list[Step] = field(default_factory=list)
    # For a step that waits for something: its own time limit, in place of the shared one.
    timeout: float | None = None
    # If the server denies it while a step of the same or a lower tier is being retried, it is retried as well.
    may_need_others: bool = False

    attempts: int = 0
    first_attempt: float = 0
    error: SlipwayError | None = None
    # The failed step for whose sake this one was skipped.
    blocker: Step | None = None
    is_over: bool = False

    def try_to_follow(self, other: Step) -> bool:
        """Make this step need another, unless that one needs this one. Return whether it does now."""
        seen, frontier = {other}, [other]
        while frontier:
            fresh = set(frontier.pop().needs) - seen
            seen |= fresh
            frontier += fresh
        if self not in seen and other not in self.needs:
            self.needs.append(other)
        return self not in seen


class Scheduler:
    def __init__(self, steps: Sequence[Step], *, workers: int, retry_timeout: float) -> None:
        self._steps = steps
        self._workers = min(workers, len(steps))
        self._retry_timeout = retry_timeout
        self._changed = threading.Condition()
        self._queue: list[tuple[float, int, Step]] = []
        self._sequence = itertools.count()
        self._unmet = {step: len(step.needs) for step in steps}
        self._dependents: defaultdict[Step, list[Step]] = defaultdict(list)
        self._holding = {step for step in steps if step.holds_back_higher_tiers}
        self._holders = Counter(step.tier for step in self._holding)
        self._held: defaultdict[int, list[Step]] = defaultdict(list)
        # The steps that are being retried, and those that wait for them.
        self._late: set[Step] = set()
        self._last_catch_up: dict[int, float] = {}
        self._unfinished = len(steps)
        self._last_success = time.monotonic()
        self._silences: list[SlipwayError] = []
        self._timeouts = 0
        self._crash: Exception | None = None
        for step in steps:
            for need in step.needs:
                self._dependents[need].append(step)
            if not step.needs:
                self._held[step.tier].append(step)

    def run(self) -> None:
        self._admit()
        try:
            run_in_threads(self._work, self._workers)
        finally:
            # After Ctrl-C the workers must start nothing more.
            self._stop()
        if self._crash:
            raise self._crash

    def summary(self) -> str:
        objects = [step for step in self._steps if step.timeout is None]
        line = f"{sum(step.is_over for step in objects)} of {len(objects)} done"
        stuck = [(step, step.error) for step in self._steps if step.error and not step.is_over]
        if not stuck:
            return line
        step, error = stuck[0]
        others = f" and {len(stuck) - 1} more" if len(stuck) > 1 else ""
        trouble = f"{'retry' if step.timeout is None else 'waiting for'} {step.name}{others}: {error}"
        return f"{line}; {trouble}" if objects else trouble

    def _stop(self) -> None:
        with self._changed:
            self._unfinished = 0
            self._changed.notify_all()

    def _work(self) -> None:
        while step := self._next():
            limit, started = self._limit(step), time.monotonic()
            try:
                with limit.applied():
                    error = self._attempt(step)
            except Exception as crash:
                self._crash = crash
                self._stop()
                return
            with self._changed:
                self._conclude(step, error, limit, started)
                self._admit()
                if self._unfinished <= 0:
                    self._changed.notify_all()

    def _next(self) -> Step | None:
        with self._changed:
            while self._unfinished > 0:
                delay = self._queue[0][0] - time.monotonic() if self._queue else None
                if delay is not None and delay <= 0:
                    step = heapq.heappop(self._queue)[2]
                    if self._queue:
                        self._changed.notify()
                    return step
                self._changed.wait(delay)
            return None

    def _limit(self, step: Step) -> TimeLimit:
        if step.timeout is None:
            return TimeLimit(self._retry_timeout, start=self._last_success, for_retries=True)
        return TimeLimit(step.timeout, start=step.first_attempt or None)

    def _has_given_up(self) -> bool:
        return len(self._silences) >= _SILENT_STEPS or self._timeouts >= _TIMED_OUT_STEPS

    def _attempt(self, step: Step) -> SlipwayError | None:
        with self._changed:
            if self._has_given_up():
                return self._silences[-1]
        step.attempts += 1
        step.first_attempt = step.first_attempt or time.monotonic()
        try:
            step.run()
        except SlipwayError as error:
            return error.with_traceback(None)
        return None

    def _conclude(self, step: Step, error: SlipwayError | None, limit: TimeLimit, started: float) -> None:
        step.error = error
        cause = getattr(error, "cause", None)
        is_transient = isinstance(error, RetryableError) and error.transient
        is_premature = not is_transient and cause in _DENIALS and self._has_overtaken(step, started)
        if error is None:
            self._last_success, self._silences, self._timeouts = time.monotonic(), [], 0
            if step in self._late:
                self._last_catch_up[step.tier] = self._last_success
            self._finish(step)
            for dependent in self._dependents[step]:
                self._unmet[dependent] -= 1
                if not self._unmet[dependent]:
                    self._held[dependent.tier].append(dependent)
        elif (is_transient or is_premature) and (delay := self._delay(step, error, limit.outage_began)) is not None:
            self._enqueue(step, time.monotonic() + delay)
            if is_transient and step.timeout is None:
                self._late.update((step, *self._descendants(step)))
            is_lag = cause is Cause.KIND_NOT_SERVED and started - step.first_attempt < _DISCOVERY_LAG_SECONDS
            if cause not in OUTAGES and not is_lag and step.timeout is None:
                # The cure may be in a later tier, as when a webhook's own Deployment is next in line.
                for stuck in (step, *self._descendants(step)):
                    self._release(stuck)
        else:
            if cause in (Cause.UNREACHABLE, Cause.NO_REPLY):
                self._silences.append(error)
                self._timeouts += limit.silence is not None and step.timeout is None
            self._finish(step)
            for dependent in self._descendants(step):
                dependent.blocker = step
                self._finish(dependent)

    def _has_overtaken(self, step: Step, started: float) -> bool:
        """Return whether a denied attempt ran while a step that it may need was still being retried."""
        # Two denied steps must not keep each other going.
        self._late.difference_update((step, *self._descendants(step)))
        has_caught_up = any(tier <= step.tier and at >= started for tier, at in self._last_catch_up.items())
        return step.may_need_others and (has_caught_up or any(each.tier <= step.tier for each in self._late))

    def _delay(self, step: Step, error: SlipwayError, outage_began: float) -> float | None:
        """Return the delay until the next attempt, or None to give up."""
        if not isinstance(error, RetryableError) or self._has_given_up():
            return None
        delay = backoff(step.attempts) if step.timeout is None else backoff(step.attempts - 1, cap=_POLL_CAP)
        # Other steps may have succeeded during this attempt.
        limit = self._limit(step)
        limit.outage_began = outage_began
        remaining = limit.remaining()
        if remaining <= 0 or error.retry_after > remaining + GRACE_SECONDS:
            return None
        return max(min(delay, remaining), error.retry_after)

    def _descendants(self, step: Step) -> list[Step]:
        found: dict[Step, None] = {}
        frontier = [step]
        while frontier:
            fresh = [each for each in self._dependents[frontier.pop()] if each not in found and not each.is_over]
            found.update(dict.fromkeys(fresh))
            frontier += fresh
        return list(found)

    def _finish(self, step: Step) -> None:
        step.is_over = True
        self._unfinished -= 1
        self._late.discard(step)
        self._release(step)

    def _release(self, step: Step) -> None:
        if step in self._holding:
            self._holding.remove(step)
            self._holders[step.tier] -= 1

    def _admit(self) -> None:
        open_tier = min((tier for tier, holders in self._holders.items() if holders), default=float("inf"))
        for tier in sorted(tier for tier in self._held if tier <= open_tier):
            for step in self._held.pop(tier):
                self._enqueue(step, 0)

    def _enqueue(self, step: Step, due: float) -> None:
        with self._changed:
            heapq.heappush(self._queue, (due, next(self._sequence), step))
            self._changed.notify()
