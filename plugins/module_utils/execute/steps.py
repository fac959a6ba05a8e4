"""Run objects through the scheduler, and write down how each fared."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from .context import Context
from .progress import Progress
from .scheduler import Scheduler, Step


def step_for(progress: Progress, attempt: Callable[[Progress], None], tier: int = 0) -> Step:
    return Step(str(progress.identity), lambda: attempt(progress), tier)


def run_steps(context: Context, steps: Mapping[Progress, Step], gates: Sequence[Step] = ()) -> None:
    policy = context.policy
    scheduler = Scheduler([*steps.values(), *gates], workers=policy.concurrency, retry_timeout=policy.retry_timeout)
    with context.session.feedback.activity(context.label, scheduler.summary):
        scheduler.run()
    for progress, step in steps.items():
        if step.blocker:
            trouble = "failed" if step.blocker.timeout is None else "was awaited in vain"
            progress.skip(f"{step.blocker.name} {trouble}")
        elif step.error:
            progress.fail(step.error)
