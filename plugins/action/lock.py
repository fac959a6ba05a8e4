"""The action plugin of `lock`, which runs only on the controller."""

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.common.errors import InputError
    from ..module_utils.common.feedback import Feedback
    from ..module_utils.common.files import absolute
    from ..module_utils.common.objects import Json
    from ..module_utils.common.text import some
    from ..module_utils.options.addons import check_addons
    from ..plugin_utils.controller_files import ControllerFiles
    from ..plugin_utils.fleet_action import FleetAction
    from ..plugin_utils.locking import LockUpdater, lock_table, warn_of_remote_bases
    from ..plugin_utils.shared_state import SharedState

_EXTRA_SPEC = {"update": {"type": "list", "elements": "str", "default": []}}


class ActionModule(FleetAction):
    def for_host(self, arguments: Json, files: ControllerFiles, feedback: Feedback) -> Json:
        options = check_addons(arguments, _EXTRA_SPEC)
        if not options["lock"]:
            raise InputError("give the path of the lock as `bootstrap_lock`, for example cluster.lock")
        warn_of_remote_bases(options["addons"], files, feedback.warn)
        with SharedState("lock", absolute(options["lock"])).entries() as answers:
            updater = LockUpdater(options, files, feedback, answers, check=bool(self._task.check_mode))
            entries = updater.run(options["addons"])
        known = {"all", *(each["name"] for each in options["addons"])}
        return {"changed": updater.is_changed, "entries": entries, "unknown": sorted({*options["update"]} - known)}

    def for_all(self, results: Mapping[str, Json]) -> Json:
        # Hosts may have different add-ons, so a name is wrong only if no host has it.
        if unknown := set.intersection(*(set(each.get("unknown", ())) for each in results.values())):
            raise InputError(f"`bootstrap_lock_update` names {some(sorted(unknown))}, which is not in the list")
        rows = [row for each in results.values() for row in each.get("entries", ())]
        return {"table": lock_table(rows)} if rows else {}
