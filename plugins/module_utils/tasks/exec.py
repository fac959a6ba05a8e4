"""The `exec` task: run a command in one container, or in one container of each selected pod."""

from __future__ import annotations

from functools import partial

from ..cluster.session import Session
from ..common.errors import SlipwayError
from ..common.feedback import Feedback
from ..common.objects import Json
from ..common.text import bounded, count, one_line
from ..common.threads import for_each
from ..options.pods import EXEC_SPEC, check_exec
from ..pods.command import Command, CutOffError
from ..pods.find import Container
from .in_pods import lines_of, pod_session, retry_in_pod
from .task import Modes, Task


def run_exec(options: Json, feedback: Feedback, _modes: Modes) -> Json:
    with pod_session(options, feedback) as (session, wanted):
        containers = retry_in_pod(feedback, partial(wanted.running, session), options["retry_timeout"])
        results: list[Json] = [{} for _each in containers]

        def run(index: int) -> None:
            results[index] = _run(session, containers[index], options)

        for_each(range(len(containers)), run, workers=session.concurrency)
    if not options["all_pods"]:
        return results[0]
    failures = bounded([[each["msg"]] for each in results if each["failed"]])
    message = "\n".join(failures) or f"It succeeded in {count(len(results), 'pod')}."
    return {
        "changed": any(each["changed"] for each in results),
        "failed": bool(failures),
        "msg": message,
        "results": results,
    }


def _run(session: Session, container: Container, options: Json) -> Json:
    command, stdout = Command(session, container, options["command"], options["timeout"]), bytearray()
    stdin = None if options["stdin"] is None else [options["stdin"].encode("utf-8", "surrogateescape")]

    def attempt() -> None:
        try:
            for data in command.output(stdin):
                command.keep(stdout, data)
        except CutOffError as error:
            raise SlipwayError(str(error)) from None

    try:
        retry_in_pod(session.feedback, attempt, options["retry_timeout"])
        message = f"{container}: exit code {command.rc}"
    except SlipwayError as error:
        message = str(error)
    result = {"changed": command.may_have_run, "failed": command.rc != 0, "rc": command.rc, **container.describe()}
    for name, data in (("stdout", stdout), ("stderr", command.stderr)):
        text = data.decode("utf-8", "replace").rstrip("\r\n")
        result |= {name: text, f"{name}_lines": lines_of(text)}
    if command.rc and result["stderr_lines"]:
        message += f": {one_line(result['stderr_lines'][-1])}"
    return {**result, "msg": message}


EXEC = Task(
    "exec",
    EXEC_SPEC,
    check_exec,
    run_exec,
    empty_result={"rc": None, "stdout": "", "stdout_lines": [], "stderr": "", "stderr_lines": [], "pod": None},
)
