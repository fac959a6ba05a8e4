"""The `copy` task. Its logic always runs on the controller, which has the files.

Where the cluster is reached from another host, each of its scripts is one run of the module there.
"""

from __future__ import annotations

import contextlib
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from ..cluster.session import Session
from ..common.errors import InputError, SlipwayError
from ..common.feedback import Feedback
from ..common.objects import Json
from ..common.text import count, one_line
from ..options.pods import COPY_SPEC, check_copy
from ..pods.command import Command, CutOffError, NoProgramError
from ..pods.copy import Copy, Shell
from ..pods.find import Container
from ..pods.local_files import chunks_of
from ..pods.tree import FILE, checksum_of_tree
from .in_pods import pod_session, retry_in_pod
from .task import Modes, Task


def run_copy(options: Json, feedback: Feedback, modes: Modes) -> Json:
    with _connected(options, feedback) as (shell, container):
        try:
            result = copy_with(shell, options, feedback.warn, check=modes.check)
        except SlipwayError as error:
            result = COPY.failure(str(error))
        return {**result, **container.describe()}


def run_script(options: Json, feedback: Feedback, _modes: Modes) -> Json:
    """Run one script as the module. Its input and output are files that the action plugin transfers."""
    script = options["script"]

    def source() -> Iterator[bytes]:
        with open(script["input"], "rb") as stream:
            yield from chunks_of(stream)

    def sink(chunks: Iterable[bytes]) -> None:
        with open(script["output"], "wb") as stream:
            stream.writelines(chunks)

    with _connected(options, feedback) as (shell, container), _reporting_file_errors():
        shell(script["argv"], source if script["input"] else None, sink)
    return {"changed": False, "failed": False, "msg": "", **container.describe()}


def copy_with(shell: Shell, options: Json, warn: Callable[[str], None], *, check: bool) -> Json:
    # Without its slash, the home directory would pass for a name.
    src, dest = ("~/" if options[name] == "~" else options[name] for name in ("src", "dest"))
    copy = Copy(shell, dest, options["mode"], check, warn)
    with _reporting_file_errors():
        if options["direction"] == "from_pod":
            copied = copy.from_pod(src)
        elif options["content"] is None:
            copied = copy.to_pod(src, options.get("decrypted", {}))
        else:
            copied = copy.content_to_pod(options["content"].encode("utf-8", "surrogateescape"))
    files = [each for each in copied.source.values() if each.kind == FILE]
    outcome = "up to date"
    if copied.changed:
        outcome = "would be copied" if check else "copied"
    return {
        "changed": copied.changed,
        "failed": False,
        "msg": f"{copied.dest}: {count(len(files), 'file')}, {outcome}.",
        "dest": copied.dest,
        "checksum": f"sha256:{checksum_of_tree(copied.source)}",
        "size": sum(each.size for each in files),
    }


@contextlib.contextmanager
def _reporting_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename2 or error.filename or 'a local file'}: {error.strerror}") from None


@contextlib.contextmanager
def _connected(options: Json, feedback: Feedback) -> Iterator[tuple[Shell, Container]]:
    with pod_session(options, feedback) as (session, wanted):
        [container] = retry_in_pod(feedback, partial(wanted.running, session), options["retry_timeout"])
        yield partial(_shell, session, container, options), container


def _shell(
    session: Session,
    container: Container,
    options: Json,
    argv: Sequence[str],
    source: Callable[[], Iterable[bytes]] | None,
    sink: Callable[[Iterable[bytes]], Any],
) -> Any:
    def output() -> Iterator[bytes]:
        # The API server reports success when the kubelet hangs up, so only this mark shows that the script has ended.
        mark, tail = secrets.token_hex(16), b""
        script = f"{argv[0]}\nprintf {mark}"
        command = Command(session, container, ["sh", "-c", script, "copy", *argv[1:]], options["timeout"])
        try:
            for chunk in command.output(source() if source else None):
                data = tail + chunk
                tail = data[-len(mark) :]
                yield data[: -len(mark)]
        except NoProgramError as error:
            raise SlipwayError(f"{error}. `copy` needs sh and tar in the image.") from None
        if command.rc:
            cause = one_line(command.stderr.decode("utf-8", "replace")) or f"exit code {command.rc}"
            raise SlipwayError(f"{container}: {cause}")
        if tail != mark.encode():
            raise CutOffError(f"{container}: the stream ended before the copy was complete")

    return retry_in_pod(session.feedback, lambda: sink(output()), options["retry_timeout"])


COPY = Task("copy", COPY_SPEC, check_copy, run_copy, empty_result={"pod": None})
