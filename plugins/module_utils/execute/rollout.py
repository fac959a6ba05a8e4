"""Roll out add-ons: each as soon as those it needs are ready, and nothing is pruned until all are applied."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ..common.graphs import reachable
from ..common.objects import Identity, Json
from ..common.threads import for_each
from .addon import Addon
from .prefetch import prefetch
from .scheduler import Scheduler, Step


def select(addons: Sequence[Json], only: Sequence[str], *, tearing_down: bool, with_needs: bool) -> set[str]:
    """A teardown goes the other way: it takes what needs the named add-ons, and leaves what they need."""
    needs = {addon["name"]: addon["needs"] for addon in addons}
    if only and not with_needs:
        return set(only)
    return reachable(only, _reversed(needs) if tearing_down else needs) if only else set(needs)


def roll_out(addons: Sequence[Addon]) -> None:
    needs = {addon.name: addon.options["needs"] for addon in addons}

    def install(addon: Addon, blocker: str) -> bool:
        if addon.status != "selected" or addon.is_removed:
            return True
        if blocker:
            addon.skip(blocker)
        else:
            addon.install(_neighbours(addon, addons))
        return not addon.went_wrong

    def remove(addon: Addon, blocker: str) -> bool:
        if addon.status not in ("selected", "applied"):
            return True
        if blocker and addon.is_removed:
            addon.skip(blocker)
        else:
            addon.remove([other.name for other in _neighbours(addon, addons) if other.has_unknown_objects])
        return not addon.went_wrong

    for addon in addons:
        addon.wanted_elsewhere = partial(_wanted_by_others, addon, addons)
    _prefetch([addon for addon in addons if addon.status == "selected" and not addon.is_removed], addons)
    _in_order(addons, needs, install)
    # Backwards, for pruning too: a custom resource must go while its operator still runs.
    _in_order(addons, _reversed(needs), remove)
    removed = [addon for addon in addons if addon.status == "removed"]
    # A namespace that was kept for the sake of an add-on that went later can go now.
    for_each(removed if len(removed) > 1 else (), Addon.remove_what_was_kept, workers=len(addons))


def _prefetch(due: Sequence[Addon], addons: Sequence[Addon]) -> None:
    for server in {addon.server for addon in due}:
        # One session would not learn of the writes of another.
        if len({addon.input[0].session for addon in addons if addon.server == server}) == 1:
            prefetch([addon.input for addon in due if addon.server == server])


def _reversed(needs: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    return {name: [other for other in needs if name in needs[other]] for name in needs}


def _in_order(addons: Sequence[Addon], before: Mapping[str, Sequence[str]], work: Callable[[Addon, str], bool]) -> None:
    """`work` is told which earlier add-on failed, if any, and says whether it went well.

    Add-ons with nothing to do still pass order and failure on, so that disabling one does not reorder the rest.
    """
    blockers: dict[str, str] = {}

    def take_turn(addon: Addon) -> None:
        blocker = next((blockers[name] for name in before[addon.name] if name in blockers), "")
        if not work(addon, blocker) or blocker:
            blockers[addon.name] = blocker or addon.name

    steps = {addon.name: Step(addon.name, partial(take_turn, addon)) for addon in addons}
    for name, step in steps.items():
        step.needs = [steps[need] for need in dict.fromkeys(before[name])]
    Scheduler(list(steps.values()), workers=len(steps), retry_timeout=0).run()
    for step in steps.values():
        if step.error:
            raise step.error


def _neighbours(addon: Addon, addons: Sequence[Addon]) -> list[Addon]:
    """The add-ons on the same cluster, itself included."""
    return [other for other in addons if other.server == addon.server]


def _wanted_by_others(addon: Addon, addons: Sequence[Addon]) -> dict[Identity, str]:
    """An add-on that failed, was skipped or is not selected has not recorded the objects that moved to it."""
    others = (other for other in _neighbours(addon, addons) if other is not addon and not other.is_removed)
    return {identity: other.name for other in others for identity in other.wanted()}
