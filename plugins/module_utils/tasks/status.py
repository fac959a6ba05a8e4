"""The part of the `addons` task behind the playbook `status`. It reads records, and no input."""

from __future__ import annotations

import contextlib
from collections import defaultdict

from ..cluster.session import Session
from ..common.errors import InputError
from ..common.feedback import Feedback
from ..common.objects import Json, canonical_json
from ..common.text import count, did_you_mean
from ..formats.record import Record
from ..formats.summary import Summary
from ..options.connection import CONNECTION_SPEC
from ..query.inventory import bundle_row, bundle_rows, helm_release_rows

# The cluster is meant to be up already, so only a hiccup is waited out.
_RETRY_SECONDS = 2


def run_status(options: Json, feedback: Feedback) -> Json:
    """Return what is installed, beside what the list asks for. `only` takes the names of add-ons and of bundles."""
    bundle_of = {each["name"]: each["bundle"] for each in options["addons"]}
    names = [bundle_of.get(name, name) for name in options["only"]]
    groups: defaultdict[str, list[Json]] = defaultdict(list)
    for each in options["addons"] or [options]:
        groups[canonical_json([each[name] for name in CONNECTION_SPEC])].append(each)
    found: dict[tuple[str, str, str], Json] = {}
    releases: dict[str, list[Json]] = {}
    for addons in groups.values():
        with contextlib.closing(Session(addons[0], feedback, concurrency=1)) as session:
            server = session.cluster["server"]
            if server not in releases:
                bundles = bundle_rows(session, _RETRY_SECONDS, fallback=addons[0]["bundle_namespace"], names=names)
                found |= {(server, each["name"], each["namespace"]): {**each, "wanted": None} for each in bundles}
                releases[server] = [] if names else helm_release_rows(session, _RETRY_SECONDS)
        for addon in (each for each in addons if each is not options and each["enabled"]):
            if not names or addon["bundle"] in names:
                place = (server, addon["bundle"], addon["bundle_namespace"])
                found[place] = {**found.get(place, _not_installed(*place[1:])), "wanted": addon["wanted"]}
    rows = [found[key] for key in sorted(found)]
    missing = sorted({*names} - {each["name"] for each in rows})
    if options["addons"] and (unknown := [name for name in missing if name not in bundle_of.values()]):
        hint = did_you_mean(unknown[0], bundle_of)
        raise InputError(f"the add-on {unknown[0]!r} is not in the list, and is not installed either{hint}")
    rows += [{**_not_installed(name, options["bundle_namespace"]), "wanted": None} for name in missing]
    helms = [each for own in releases.values() for each in own]
    message = f"{count(len(rows), 'bundle')}, and {count(len(helms), 'release')} of Helm's."
    result = {"changed": False, "failed": False, "msg": message, "addons": [], "table": []}
    return {**result, "bundles": rows, "helm_releases": helms}


def _not_installed(name: str, namespace: str) -> Json:
    return bundle_row(Record(name, namespace, {}, Summary("not installed")), with_members=False)
