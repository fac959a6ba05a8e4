"""`addons` with `status`: what is installed, beside what the list asks for."""

from __future__ import annotations

import contextlib
from collections import defaultdict

from ..cluster.session import Session
from ..common.feedback import Feedback
from ..common.objects import Json, canonical_json
from ..common.text import count
from ..options.connection import CONNECTION_SPEC
from ..query.inventory import list_bundles, list_helm_releases

# The cluster is meant to be up already, so only a hiccup is waited out.
_RETRY_SECONDS = 2


def run_status(options: Json, feedback: Feedback) -> Json:
    groups: defaultdict[str, list[Json]] = defaultdict(list)
    for each in options["addons"] or [options]:
        groups[canonical_json([each[name] for name in CONNECTION_SPEC])].append(each)
    found: dict[tuple[str, str, str], Json] = {}
    releases: dict[str, list[Json]] = {}
    for addons in groups.values():
        with contextlib.closing(Session(addons[0], feedback, concurrency=1)) as session:
            server = session.cluster["server"]
            if server not in releases:
                bundles = list_bundles(session, _RETRY_SECONDS, fallback=addons[0]["bundle_namespace"])
                found |= {(server, each["name"], each["namespace"]): {**each, "wanted": None} for each in bundles}
                releases[server] = list_helm_releases(session, _RETRY_SECONDS)
        for addon in (each for each in addons if each is not options and each["enabled"]):
            place = (server, addon["bundle"], addon["bundle_namespace"])
            found[place] = {**found.get(place, _missing(addon)), "wanted": addon["wanted"]}
    helms = [each for own in releases.values() for each in own]
    message = f"{count(len(found), 'bundle')}, and {count(len(helms), 'release')} of Helm's."
    result = {"changed": False, "failed": False, "msg": message, "addons": [], "table": []}
    return {**result, "bundles": [found[key] for key in sorted(found)], "helm_releases": helms}


def _missing(addon: Json) -> Json:
    row = {"name": addon["bundle"], "namespace": addon["bundle_namespace"], "chart": None, "objects": 0}
    return {**row, "state": "not installed", "changed_at": None}
