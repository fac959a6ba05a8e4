"""Read a host's approved plan from the JSON report that `bootstrap_approved` names, before `addons` runs."""

from __future__ import annotations

import json

from ..module_utils.common.errors import InputError
from ..module_utils.common.files import absolute, read
from ..module_utils.common.limits import LimitError
from ..module_utils.common.objects import Json, dig, mappings
from ..module_utils.common.text import some
from ..module_utils.plan.approval import FORMAT as APPROVAL_FORMAT
from ..module_utils.results.report import FORMAT, checksum_of_entry

_MAX_BYTES_PER_HOST = 64 * 2**20


def read_approval(path: str, host: str, host_count: int = 1) -> Json:
    """Return the host's approval. Fail unless the report is an intact plan in which no host failed."""

    def without_plans_of_others(mapping: Json) -> Json:
        # A fleet's report can be large, and each fork would hold all of it.
        is_of_other_host = "addons" in mapping and mapping.get("host", host) != host
        return {key: mapping.get(key) for key in ("host", "status", "msg")} if is_of_other_host else mapping

    file = absolute(path)
    try:
        data = read(str(file), _MAX_BYTES_PER_HOST * host_count)
        return _find_approval(json.loads(data, object_hook=without_plans_of_others), host)
    except LimitError:
        cause = f"it is larger than the limit of {_MAX_BYTES_PER_HOST // 2**20} MiB for each host of the inventory"
    except (ValueError, RecursionError) as error:
        cause = f"it is damaged, or is not the JSON report: {error}"
    except InputError as error:
        cause = str(error).removeprefix(f"{file}: ")
    raise InputError(f"The approved plan {file} is refused: {cause}")


def _find_approval(report: Json, host: str) -> Json:
    entries = mappings(report, "hosts")
    if not entries or not {"format", "playbook", "check_mode"} <= report.keys():
        raise InputError("it is damaged, or is not a report of slipway.k8s")
    _check_format(report["format"], FORMAT)
    if report["playbook"] not in ("bootstrap", "teardown") or not report["check_mode"]:
        run = f"a run of {report['playbook']}{'' if report['check_mode'] else ' without --check'}"
        raise InputError(f"it is not a plan, but the report of {run}")
    if failed := [each for each in entries if each.get("status") not in ("ok", "changed")]:
        names = some([each.get("host") for each in failed])
        raise InputError(f"it has failures, on {names}. Fix them, or plan without those hosts: {failed[0].get('msg')}")
    entry = next((each for each in entries if each.get("host") == host), None)
    if entry is None:
        raise InputError(f"it lacks the host {host}, and has {some([each.get('host') for each in entries])}")
    if not dig(entry, "approval", "format"):
        raise InputError("it has no approval; make a new plan")
    _check_format(entry["approval"]["format"], APPROVAL_FORMAT)
    if entry.get("checksum") != checksum_of_entry(entry):
        raise InputError(f"it is damaged: the plan for {host} does not match its checksum")
    approval = entry["approval"]
    if "problem" in approval:
        raise InputError(f"it cannot be approved: {approval['problem']}")
    return approval


def _check_format(found: object, known: int) -> None:
    if found != known:
        raise InputError(f"it has format {found}, and this release reads {known}; make a new plan with this release")
