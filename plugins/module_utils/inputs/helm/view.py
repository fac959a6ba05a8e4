"""Adjust the relay's answers to what a chart expects: its CRDs installed, and Helm's labels on its own objects."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...cluster.absence import ApiPath, is_api_path
from ...common.objects import Json, dig, mappings

# Returns an object as the chart should see it, or None to hide it.
Show = Callable[[Json], "Json | None"]


def show_unchanged(live: Json) -> Json:
    return live


class View(NamedTuple):
    # CRDs that will be applied before the chart's objects, and count as served already.
    definitions: Sequence[Json] = ()
    show: Show = dict

    def of(self, path: str, answer: bytes | None) -> bytes | None:
        """Return the answer that Helm gets, given the server's. For both, None means not found."""
        if not is_api_path(path) or not (answer or b"{").startswith(b"{"):
            return answer
        target = ApiPath.of(path)
        if not target.plural and not (self.definitions and path.startswith("/apis")):
            return answer
        body = json.loads(answer) if answer else None
        seen = self._objects(target, body) if target.plural else self._discovery(target, body)
        return json.dumps(seen).encode() if seen else None

    def _objects(self, target: ApiPath, body: Json | None) -> Json | None:
        if body and target.name:
            return self.show(body)
        if body:
            header = {"apiVersion": body["apiVersion"], "kind": body["kind"].removesuffix("List")}
            return {
                **body,
                "items": list(filter(None, (self.show({**header, **each}) for each in body["items"] or ()))),
            }
        if target.plural == "customresourcedefinitions":
            return next((each for each in self.definitions if each["metadata"]["name"] == target.name), None)
        kinds = (
            each["kind"]
            for version, each in self._kinds(target.group)
            if (version, each["name"]) == (target.version, target.plural)
        )
        kind = next(kinds, "") if not target.name else ""
        return {"apiVersion": f"{target.group}/{target.version}", "kind": f"{kind}List", "items": []} if kind else None

    def _discovery(self, target: ApiPath, body: Json | None) -> Json | None:
        if target.version:
            added = [each for version, each in self._kinds(target.group) if version == target.version]
            empty = {"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": f"{target.group}/{target.version}"}
            known = {each["name"]: each for each in (*added, *mappings(body, "resources"))}
            return {**(body or empty), "resources": list(known.values())} if added else body
        if body and not target.group:
            add = _add_aggregated if "items" in body else _add_listed
            for group in {dig(each, "spec", "group") for each in self.definitions}:
                for version, resource in self._kinds(group):
                    add(body, group, version, resource)
        return body

    def _kinds(self, group: str) -> Iterator[tuple[str, Json]]:
        """Yield each version that the CRDs of this group serve, with its entry for discovery."""
        for spec in (each["spec"] for each in self.definitions if dig(each, "spec", "group") == group):
            entry = {
                "name": dig(spec, "names", "plural"),
                "kind": dig(spec, "names", "kind"),
                "namespaced": spec.get("scope") != "Cluster",
                "verbs": ["get", "list"],
            }
            yield from ((str(each.get("name")), entry) for each in mappings(spec, "versions") if each.get("served"))


def _add_aggregated(document: Json, group: str, version: str, resource: Json) -> None:
    versions = _find_or_add(document, "items", {"metadata": {"name": group}}, "metadata", "name")
    resources = _find_or_add(versions, "versions", {"version": version}, "version")
    entry = {
        "resource": resource["name"],
        "responseKind": {"group": group, "version": version, "kind": resource["kind"]},
        "scope": "Namespaced" if resource["namespaced"] else "Cluster",
        "verbs": resource["verbs"],
    }
    _find_or_add(resources, "resources", entry, "resource")


def _add_listed(document: Json, group: str, version: str, _resource: Json) -> None:
    entry = {"groupVersion": f"{group}/{version}", "version": version}
    listed = _find_or_add(document, "groups", {"name": group, "preferredVersion": entry}, "name")
    _find_or_add(listed, "versions", entry, "version")


def _find_or_add(holder: Json, name: str, new: Json, *key: str) -> Json:
    """Return the item of the list `holder[name]` that has the same key as `new`. Add `new` if there is none."""
    items = holder[name] = holder.get(name) or []
    if all(dig(each, *key) != dig(new, *key) for each in items):
        items.append(new)
    return next(each for each in items if dig(each, *key) == dig(new, *key))
