"""From the options that select objects, and those of `wait`, to values."""

from __future__ import annotations

from dataclasses import replace

from ..common.objects import Identity, Json
from ..query.wait import WaitTask
from ..readiness.goal import Goal
from ..readiness.selection import Expected, Selection, select_each
from ..readiness.user_rules import rule_from

_REMOVED = ("pruned", "deleted", "absent")


def selection_of(options: Json, default_namespace: str) -> Selection:
    return Selection(
        options["kind"] or "Pod",
        options["api_version"],
        "" if options["all_namespaces"] else options["namespace"] or default_namespace,
        label_selector=",".join(options["label_selectors"] or ()),
        field_selector=",".join(options["field_selectors"] or ()),
        name=options["name"] or "",
    )


def wait_task(options: Json, default_namespace: str) -> WaitTask:
    goal = Goal(
        options["state"],
        options["condition"],
        options["fields"],
        options["min_ready_seconds"],
        options["max_restarts"],
        rule_from(options["readiness"]),
    )
    return WaitTask(
        None if options["readyz"] else _selections(options, default_namespace),
        goal,
        options["wait_timeout"],
        options["watch"],
        options["poll_interval"],
        options["return_resources"],
        _job(options, default_namespace),
    )


def _job(options: Json, default_namespace: str) -> Identity | None:
    is_job = (options["kind"] or "").lower().removesuffix(".batch") in ("job", "jobs")
    if not is_job or not options["name"] or options["state"] == "absent":
        return None
    return Identity("batch", "Job", options["namespace"] or default_namespace, options["name"])


def _selections(options: Json, default_namespace: str) -> list[Selection]:
    selection = selection_of(options, default_namespace)
    if options["objects"] is not None:
        # In a result of `apply`, what it kept will not go and what it removed will not come.
        passed_over = ("kept",) if options["state"] == "absent" else ("kept", *_REMOVED)
        return select_each(
            Expected(
                item.get("api_version"),
                item["kind"],
                item.get("namespace") or selection.namespace,
                item["name"],
                has_ttl=bool(item.get("removes_itself")),
            )
            for item in options["objects"]
            if item.get("action") not in passed_over
        )
    return [replace(selection, min_count=options["min_count"])]
