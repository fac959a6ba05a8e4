"""Run entries through the scheduler, and write down how each fared."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from ..execute.scheduler import Scheduler, Step
from .context import Context
from .entry import Entry


def step_for(entry: Entry, attempt: Callable[[Entry], None], tier: int = 0) -> Step:
    return Step(str(entry.identity), lambda: attempt(entry), tier)


def run_steps(context: Context, steps: Mapping[Entry, Step], gates: Sequence[Step] = ()) -> None:
    settings = context.settings
    scheduler = Scheduler([*steps.values(), *gates], workers=settings.concurrency, retry_timeout=settings.retry_timeout)
    with context.session.feedback.activity(context.label, scheduler.summary):
        scheduler.run()
    for entry, step in steps.items():
        if step.blocker:
            trouble = "failed" if step.blocker.timeout is None else "was awaited in vain"
            entry.skip(f"{step.blocker.name} {trouble}")
        elif step.error:
            entry.fail(step.error)
