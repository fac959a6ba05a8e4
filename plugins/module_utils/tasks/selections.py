"""Turn a task's `kind`, `name`, `namespace` and selector options into a `Selection`."""

from __future__ import annotations

from ..common.objects import Json
from ..readiness.selection import Selection


def selection_of(options: Json, default_namespace: str) -> Selection:
    return Selection(
        options["kind"] or "Pod",
        options["api_version"],
        "" if options.get("all_namespaces") else options["namespace"] or default_namespace,
        label_selector=",".join(options["label_selectors"] or ()),
        field_selector=",".join(options.get("field_selectors") or ()),
        name=options["name"] or "",
    )
