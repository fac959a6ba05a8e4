"""What a task gives a run besides its policy, and what the run may ask about the add-ons beside it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..bundles.record import Record
from ..common.objects import Identity, Json
from ..engine.patch import PatchTask
from ..manifests.load import Manifest
from ..plan.desired import Desired
from ..plan.policy import Policy
from ..query.wait import WaitTask
from .renderer import ChartTask


class Given(NamedTuple):
    # None if the task has none, as against an input that is empty.
    manifests: Sequence[Manifest] | None
    chart: ChartTask | None = None
    patches: Sequence[PatchTask] = ()
    gates: Sequence[WaitTask] = ()
    # Where the user's word to delete is about one object, and not about whatever has its name.
    uids: Mapping[Identity, str] = {}
    # Those that an approval covers. The run itself goes by its policy.
    options: Mapping[str, object] = {}
    # The input files that have no content at all. They stop a prune.
    empty_files: Sequence[str] = ()


class Neighbours:
    """Those of a task on its own, which has none. fleet/addon.py answers for add-ons."""

    def wanted(self) -> Mapping[Identity, str]:
        """Their objects, with the name of an add-on that has each."""
        return {}

    def to_apply(self) -> Sequence[tuple[Desired, Policy]]:
        """The objects of those that this run has yet to apply, each with its add-on's policy."""
        return ()

    def unknown(self) -> str:
        """The name of one whose objects cannot be told."""
        return ""

    def awaited_jobs(self) -> Collection[Identity]:
        return ()

    def finished_jobs(self) -> Collection[Identity]:
        """Those that have succeeded and remove themselves, so that a gate might not find them."""
        return ()

    def exist(self) -> bool:
        return False

    def followed(self, config: Collection[Identity]) -> Collection[Identity]:
        """Those of the ConfigMaps and Secrets that their `restart_on_change` may be about."""
        return ()

    def written(self) -> Mapping[Identity, Json | None]:
        """What they have written in this run, as they left it."""
        return {}

    def release_idle_leases(self) -> None:
        """Have those that are between two phases release their leases, while this run waits for one."""

    def is_removed(self, bundle: Record) -> bool:
        return False
