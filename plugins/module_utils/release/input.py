"""Define what a task gives to a run besides its policy, and what the run may ask about the other add-ons."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..common.objects import Identity, Json
from ..formats.record import Record
from ..manifests.load import Manifest
from ..plan.policy import Policy
from ..plan.target import Target
from ..readiness.wait import WaitTask

if TYPE_CHECKING:
    from ..engine.patch import PatchTask
    from .renderer import ChartTask


class Input(NamedTuple):
    """What one task or add-on is to apply or delete."""

    # None if the task has no manifests at all. That is not the same as manifests that come to no object.
    manifests: Sequence[Manifest] | None
    chart: ChartTask | None = None
    # An add-on's `patch_existing` and `wait_for`.
    patches: Sequence[PatchTask] = ()
    gates: Sequence[WaitTask] = ()
    # For the module `delete`: the objects that it has selected. Another object that takes the same name is spared.
    uids: Mapping[Identity, str] = {}
    # The options that an approval compares. The run itself goes by its policy.
    options: Mapping[str, object] = {}
    # The input files that have no content at all. They stop a prune.
    empty_files: Sequence[str] = ()


class OtherAddons:
    """The answers for a plain task, which has no other add-ons. fleet/addon.py overrides them for a list of add-ons."""

    def exist(self) -> bool:
        return False

    def wanted(self) -> tuple[Mapping[Identity, str], str]:
        """Return their objects, each with the name of an add-on that has it, and `unknown` as of the same moment."""
        return {}, ""

    def unknown(self) -> str:
        """Return the name of an add-on whose objects are not known, as when its chart does not render."""
        return ""

    def to_apply(self) -> Sequence[tuple[Target, Policy]]:
        """Return the objects of the add-ons that have yet to be applied, each with its add-on's policy."""
        return ()

    def written(self) -> Mapping[Identity, Json | None]:
        """Return the objects that they have written in this run, as they left them."""
        return {}

    def config_in_use(self, config: Collection[Identity]) -> Collection[Identity]:
        """Return those of the ConfigMaps and Secrets whose change may restart their workloads."""
        return ()

    def awaited_jobs(self) -> Collection[Identity]:
        """Return the Jobs that any add-on's `wait_for` names."""
        return ()

    def finished_jobs(self) -> Collection[Identity]:
        """Return the Jobs with a TTL that have succeeded. They may be gone by the time that `wait_for` looks."""
        return ()

    def is_removed(self, bundle: Record) -> bool:
        """Return whether this run tears that bundle down."""
        return False

    def release_idle_leases(self) -> None:
        """Release the leases of the add-ons that are between two phases, while this one waits for its own."""
