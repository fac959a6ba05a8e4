"""What to do instead of the options of kubernetes.core's `k8s`."""

from __future__ import annotations

_IN_THE_MANIFEST = "it goes in `definition`; to select objects by it, use `slipway.k8s.patch`, `info` or `delete`"

APPLY_ADVICE = {
    **dict.fromkeys(("kind", "name", "api_version", "api", "version"), _IN_THE_MANIFEST),
    "append_hash": "`restart_on_change` rolls a workload when its ConfigMap or Secret changes",
    "apply": "it is always on; leave it out",
    "continue_on_error": "it is always on, and the task fails at the end; leave it out",
    "delete_all": "use `slipway.k8s.delete` with `all: true`",
    "delete_options": "deletion is always in the background, with a uid precondition; leave it out",
    "force": "`recreate: true` deletes and creates an object when an immutable field changes",
    "force_conflicts": "`on_conflict` is `force` by default; it may also be `fail` or `keep`",
    "generate_name": "put `metadata.generateName` in `definition`",
    "hidden_fields": "Secret values are always hidden; `ignore_fields` leaves a field as the cluster has it",
    "label_selectors": "select with `slipway.k8s.patch` or `delete`; `patches` can `drop` part of the input",
    "merge_type": "use `merge` or `json_patch` of `slipway.k8s.patch`",
    "server_side_apply": "it is always on; `field_manager` and `on_conflict` are options of their own",
    "validate": "the server always validates strictly; leave it out",
    "wait_condition": "it is `condition` of `slipway.k8s.wait`",
    "wait_sleep": "`wait` watches, so leave it out; it is `poll_interval` of `slipway.k8s.wait`",
}
STATE_ADVICE = {"patched": "use `slipway.k8s.patch`, which never creates an object"}
