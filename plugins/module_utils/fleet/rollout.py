"""Roll out add-ons: each as soon as those it needs are ready, and nothing is pruned until all are applied."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ..common.errors import SlipwayError, raise_faults
from ..common.graphs import reversed_edges
from ..common.threads import for_each
from ..engine.scheduler import Scheduler, Step
from ..release.chart import download_if_needed
from .addon import Addon
from .prefetch import prefetch


def prefetch_charts(addons: Sequence[Addon]) -> None:
    """Download the charts that have a checksum, so that a wrong one fails before any add-on writes."""
    faults = []

    def fetch(addon: Addon) -> None:
        try:
            if addon.status == "selected" and not addon.is_removed and addon.run.input.chart:
                download_if_needed(addon.context, addon.run.input.chart)
        except SlipwayError as error:
            faults.append(f"add-on {addon.name}: {error}")

    for_each([each for each in addons if each.run.input.chart], fetch, workers=len(addons))
    raise_faults(sorted(faults))


def roll_out(addons: Sequence[Addon]) -> None:
    needs = {addon.name: addon.needs for addon in addons}

    def install(addon: Addon, blocker: str) -> bool:
        if addon.status != "selected" or addon.is_removed:
            return True
        if blocker:
            addon.skip(f"{blocker} failed")
        else:
            addon.add()
        return not addon.went_wrong

    def remove(addon: Addon, blocker: str) -> bool:
        if addon.status not in ("selected", "applied"):
            return True
        if blocker and addon.is_removed:
            addon.skip(f"{blocker} failed")
        else:
            addon.remove()
        return not addon.went_wrong

    prefetch(addons)
    _in_order(addons, needs, install)
    # Prunes go backwards too: a custom resource must be deleted while its operator still runs.
    _in_order(addons, reversed_edges(needs), remove)
    removed = [addon for addon in addons if addon.status == "removed"]
    if len(removed) > 1:
        # A namespace that was kept for an add-on which was removed later can be deleted now.
        for_each(removed, Addon.delete_kept, workers=len(addons))
    for addon in addons:
        addon.run.warn_of_kept()
    _fail_what_is_undone([addon for addon in addons if addon.status in ("applied", "removed")])


def _fail_what_is_undone(done: Sequence[Addon]) -> None:
    """Fail each add-on that another run has removed or installed since this run finished it.

    Each add-on has its own lease, so a bootstrap and a teardown can overlap. The one that ends last notices it here.
    """

    def check(addon: Addon) -> None:
        try:
            if addon.run.is_undone():
                verb = "installed" if addon.is_removed else "removed"
                addon.fail(f"another run has {verb} it while this one went on with other add-ons")
        except SlipwayError as error:
            addon.context.warn(f"It is not known whether another run has changed {addon.name} meanwhile: {error}")

    if len(done) > 1 and any(each.context.cluster.has_effect and each.context.journal.has_changed for each in done):
        for_each(done, check, workers=len(done))


def _in_order(addons: Sequence[Addon], before: Mapping[str, Sequence[str]], work: Callable[[Addon, str], bool]) -> None:
    """Call `work` for each add-on once those `before` it are done, with the name of any that failed.

    `work` returns whether it went well. An add-on with nothing to do still passes order and failure on, so that
    disabling one does not reorder the rest.
    """
    blockers: dict[str, str] = {}

    def run_one(addon: Addon) -> None:
        blocker = next((blockers[name] for name in before[addon.name] if name in blockers), "")
        if not work(addon, blocker) or blocker:
            blockers[addon.name] = blocker or addon.name

    steps = {addon.name: Step(addon.name, partial(run_one, addon)) for addon in addons}
    for name, step in steps.items():
        step.needs = [steps[need] for need in dict.fromkeys(before[name])]
    Scheduler(list(steps.values()), workers=len(steps), retry_timeout=0).run()
    for step in steps.values():
        if step.error:
            raise step.error
