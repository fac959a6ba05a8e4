"""Roll out add-ons: each as soon as those it needs are ready, and nothing is pruned until all are applied."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from ..apply.entry import Action
from ..apply.run import Run
from ..cluster.session import Session
from ..common.graphs import reachable
from ..common.objects import Identity, Json
from ..common.threads import for_each
from ..tasks.patch import run_patch
from ..tasks.wait import run_wait


@dataclass(eq=False)
class Addon:
    name: str
    options: Json
    session: Session
    run: Run
    # Made again for a second pass of a teardown.
    new_run: Callable[[], Run]
    # "selected" until it is dealt with, or why it is left alone: "disabled" or "not selected".
    status: str = "selected"
    problem: str = ""
    seconds: float = 0
    earlier_passes: list[Json] = field(default_factory=list)
    # The results of `patch_existing`, as far as it got.
    patches: list[Json] = field(default_factory=list)

    @property
    def is_removed(self) -> bool:
        return self.options["state"] == "absent"

    @property
    def went_wrong(self) -> bool:
        return self.status in ("failed", "skipped")

    def skip(self, blocker: str) -> None:
        self.status, self.problem = "skipped", f"{blocker} failed"


def select(addons: Sequence[Json], only: Sequence[str], *, tearing_down: bool) -> set[str]:
    """A teardown goes the other way: it takes what needs the named add-ons, and leaves what they need."""
    needs = {addon["name"]: addon["needs"] for addon in addons}
    return reachable(only, _reversed(needs) if tearing_down else needs) if only else set(needs)


def roll_out(addons: Sequence[Addon], *, check_mode: bool, diff_mode: bool) -> None:
    needs = {addon.name: addon.options["needs"] for addon in addons}

    def install(addon: Addon, blocker: str) -> bool:
        if addon.status != "selected" or addon.is_removed:
            return True
        if blocker:
            addon.skip(blocker)
        else:
            _install(addon, addons, check_mode, diff_mode)
        return not addon.went_wrong

    def remove(addon: Addon, blocker: str) -> bool:
        if addon.status not in ("selected", "applied"):
            return True
        if blocker and addon.is_removed:
            addon.skip(blocker)
        else:
            _remove(addon, wanted)
        return not addon.went_wrong

    _in_order(addons, needs, install)
    wanted = _wanted(addons)
    # Backwards, for pruning too: a custom resource must go while its operator still runs.
    _in_order(addons, _reversed(needs), remove)
    if sum(addon.status == "removed" for addon in addons) > 1:
        _remove_what_was_in_use(addons, wanted)


def _reversed(needs: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    return {name: [other for other in needs if name in needs[other]] for name in needs}


def _in_order(addons: Sequence[Addon], before: Mapping[str, Sequence[str]], work: Callable[[Addon, str], bool]) -> None:
    """`work` is told which earlier add-on failed, if any, and says whether it went well.

    Add-ons with nothing to do still pass order and failure on, so that disabling one does not reorder the rest.
    """
    over = {addon.name: threading.Event() for addon in addons}
    blockers: dict[str, str] = {}
    crashes: list[Exception] = []

    def take_turn(addon: Addon) -> None:
        for name in before[addon.name]:
            over[name].wait()
        blocker = next((blockers[name] for name in before[addon.name] if name in blockers), "")
        try:
            if not crashes and (not work(addon, blocker) or blocker):
                blockers[addon.name] = blocker or addon.name
        except Exception as crash:
            # Raised here, it could keep a turn from starting that another already waits for.
            crashes.append(crash)
        finally:
            over[addon.name].set()

    for_each(addons, take_turn, workers=len(addons))
    if crashes:
        raise crashes[0]


def _install(addon: Addon, addons: Sequence[Addon], check_mode: bool, diff_mode: bool) -> None:
    started = time.monotonic()
    patch = partial(_patch_existing, addon, check_mode, diff_mode)
    if addon.options["prepared"] is not None:
        addon.run.apply(before_wait=patch)
    if not addon.run.entries:
        # With no objects there is no wait to come before.
        patch()
    for gate in () if addon.run.failed or addon.problem or check_mode else addon.options["wait_for"]:
        job = _job_awaited(gate, addon.session.default_namespace)
        if job and any(job in other.run.finished_jobs() for other in addons):
            continue
        outcome = run_wait(addon.session, gate, check_mode=False, label=addon.name)
        if outcome["failed"]:
            addon.problem = outcome["msg"]
            unready = (item for item in outcome["objects"] if item["kind"] == "Job" and item["status"] != "ready")
            addon.run.note_unready(Identity("batch", "Job", item["namespace"], item["name"]) for item in unready)
            break
    addon.status = "failed" if addon.run.failed or addon.problem else "applied"
    addon.seconds += time.monotonic() - started


def _patch_existing(addon: Addon, check_mode: bool, diff_mode: bool) -> bool:
    for index, options in enumerate(addon.options["patch_existing"]):
        result = run_patch(addon.session, options, check_mode=check_mode, diff_mode=diff_mode, label=addon.name)
        addon.patches.append(result)
        if result["failed"]:
            addon.problem = f"patch_existing[{index}]: {result['msg']}"
            return False
    return True


def _job_awaited(gate: Json, default_namespace: str) -> Identity | None:
    is_job = (gate["kind"] or "").lower().removesuffix(".batch") in ("job", "jobs")
    if not is_job or not gate["name"] or gate["state"] == "absent":
        return None
    return Identity("batch", "Job", gate["namespace"] or default_namespace, gate["name"])


def _remove(addon: Addon, wanted: Mapping[Identity, str]) -> None:
    started = time.monotonic()
    addon.run.remove({identity: name for identity, name in wanted.items() if name != addon.name})
    addon.status = "failed" if addon.run.failed else "removed" if addon.is_removed else "applied"
    addon.seconds += time.monotonic() - started


def _wanted(addons: Sequence[Addon]) -> dict[Identity, str]:
    """An add-on that failed, was skipped or is not selected has not recorded the objects that moved to it."""
    wanted = {}
    for addon in addons:
        default_namespace = addon.options["namespace"] or addon.session.default_namespace
        for entry in () if addon.is_removed else addon.run.entries:
            identity = entry.identity
            if not entry.implicit:
                wanted[identity] = addon.name
            if entry.resource is None:
                # Its scope was never looked up, so either reading may be the right one.
                wanted[identity._replace(namespace=identity.namespace or default_namespace)] = addon.name
                wanted[identity._replace(namespace="")] = addon.name
    return wanted


def _remove_what_was_in_use(addons: Sequence[Addon], wanted: Mapping[Identity, str]) -> None:
    """A namespace that was spared for the sake of an add-on that went later can go now."""

    def again(addon: Addon) -> None:
        addon.earlier_passes.append(addon.run.result())
        addon.run = addon.new_run()
        _remove(addon, wanted)

    unfinished = [
        addon
        for addon in addons
        if addon.status == "removed" and any(entry.action is Action.KEPT for entry in addon.run.entries)
    ]
    for_each(unfinished, again, workers=len(addons))
