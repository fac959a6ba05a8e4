"""The `logs` task: read containers' logs, and with `wait_for` read them again until a line matches."""

from __future__ import annotations

import re
from functools import partial

from ..cluster.session import Session
from ..common.errors import SlipwayError, TransientError
from ..common.feedback import Feedback
from ..common.objects import Json, identity_of, is_finished
from ..common.text import count
from ..common.threads import for_each
from ..options.pods import LOGS_SPEC, check_logs
from ..pods.find import Container, ContainerSelection, containers_of
from .in_pods import lines_of, pod_session, retry_in_pod
from .task import Modes, Task

_MAX_MIB = 16
# The kubelet sends this with status 200 and no line break, if the runtime has removed the container.
_NO_LOG = re.compile(r"unable to retrieve container logs for \S+://\w+")


def run_logs(options: Json, feedback: Feedback, _modes: Modes) -> Json:
    timeout = options["retry_timeout" if options["wait_for"] is None else "wait_timeout"]
    results: list[Json] = []
    with pod_session(options, feedback) as (session, wanted):
        try:
            retry_in_pod(feedback, partial(_attempt, session, wanted, options, results), timeout)
            outcome = {
                "failed": False,
                "msg": f"Read {count(sum(len(each['log_lines']) for each in results), 'line')}.",
            }
        except SlipwayError as error:
            if not results:
                raise
            outcome = {"failed": True, "msg": str(error)}
    found = {"results": results} if options["all_pods"] or options["all_containers"] else results[0]
    return {"changed": False, **outcome, **found}


def _attempt(session: Session, wanted: ContainerSelection, options: Json, results: list[Json]) -> None:
    """Read the logs once, into `results`, which so keeps what was last read even if the wait fails."""
    pods = wanted.pods(session)
    groups = [containers_of(pod) if options["all_containers"] else [wanted.container_of(pod)] for pod in pods]
    if not wanted.all_pods:
        groups = [max(groups, key=lambda group: any(each.has_run for each in group))]
    for group in groups:
        if not any(each.has_run for each in group):
            raise group[0].not_running()
    containers = [each for group in groups for each in group if each.has_run]
    logs: dict[str, str] = {}
    for_each(
        containers, lambda each: logs.update({str(each): _read(session, each, options)}), workers=session.concurrency
    )
    results[:] = [
        {**each.describe(), "log": logs[str(each)], "log_lines": lines_of(logs[str(each)])} for each in containers
    ]
    if options["wait_for"] is None:
        return
    for group in groups:
        if not any(re.search(options["wait_for"], logs.get(str(each), ""), re.MULTILINE) for each in group):
            absence = f"{group[0]}: nothing in the log matches `wait_for`"
            is_final = is_finished(group[0].pod) and wanted.selection.name == group[0].pod["metadata"]["name"]
            raise SlipwayError(f"{absence}, and the pod has ended") if is_final else TransientError(absence)


def _read(session: Session, container: Container, options: Json) -> str:
    text = session.reader.log(
        identity_of(container.pod),
        container.name,
        previous=options["previous"],
        tail_lines=options["tail_lines"],
        since_seconds=options["since_seconds"],
        limit_bytes=_MAX_MIB * 2**20 + 1,
    )
    if _NO_LOG.fullmatch(text):
        raise TransientError(f"{container}: the kubelet does not have the log: {text}")
    if len(text.encode()) > _MAX_MIB * 2**20:
        raise SlipwayError(f"{container}: the log is larger than {_MAX_MIB} MiB; set `tail_lines` or `since_seconds`")
    return text


LOGS = Task("logs", LOGS_SPEC, check_logs, run_logs, empty_result={"log": "", "log_lines": [], "pod": None})
