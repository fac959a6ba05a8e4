"""Say what failed and why without quoting anybody, for plans, reports, records and tasks with `no_log`.

Servers, controllers, Helm and Jinja all quote values in their messages. So a summary has only the place, the field, and
words that are listed here or in `Cause`.
"""

from __future__ import annotations

import re

from ..common.errors import InputError, SlipwayError
from ..common.text import one_line
from .errors import Cause, ClusterError

_UNKNOWN = "the cause is left out, as its text may show a value"
_WRONG_INPUT = "the input or an option is wrong"
_CAUSES_WITH_FIELD = (Cause.INVALID, Cause.IMMUTABLE, Cause.FIELD_CONFLICT)

# How our own messages begin: the add-on, and then a URL (which has no login or query), a file, a chart or an object.
_PLACE = re.compile(
    r"(add-on '?[\w.-]+'?(: | needs '[\w.-]+'))?([a-z-]+ hook: )?"
    r"((chart )?(https?|oci)://[^\s?@]+(?=: )|(chart|kustomize) [\w./-]+(:\d+)?(?=:)"
    r"|[\w./-]+\.(ya?ml|json|j2)(:\d+)?(?=:)|definition\S*(?=:)"
    r"|(Gave up on |Cannot wait for )[A-Z]\w+ [\w./-]+"
    r"|[A-Z]\w+ [\w./:-]+(?= is not (ready|gone)| has failed| \(\S+\) failed))?"
)
_TEMPLATE = re.compile(r"(?<=error at \()[\w./-]+/templates/[\w./-]+:\d+")
_ADMISSION = re.compile("exceeded quota|violates PodSecurity")
# None of these may match any text but its own words.
_PHRASES = (
    # The way to the cluster
    "Failed to connect to the host via ssh|The API server is not ready|cannot connect|cannot reach|no reply",
    "Connection refused|timed out|is not trusted|TLS handshake|does not accept the credentials|kubeconfig",
    "no context is named|no current-context is set|failed with exit code|Cannot import",
    "needs the Python library|No module named|No matching distribution|non-zero return code",
    # Input
    "unknown option|is required|mutually exclusive|must be|is not in the list|in a cycle|forms a cycle|is empty",
    "cannot be (?:read|rendered|decrypted|downloaded|written|run|listed|deleted)|[Nn]o such file|not found",
    "base64|alias|invalid YAML|invalid JSON|encrypted with SOPS|MAC mismatch",
    "run the playbook `lock`|needs the program (?:helm|kustomize)",
    "is undefined|has no attribute|checksum|lock file|is damaged|upgrade slipway.k8s",
    # Charts
    "execution error|parse error|nil pointer|don't meet the specifications of the schema|requires kubeVersion",
    "unable to build kubernetes objects|Helm cannot read from the cluster|Helm has the release|no matches for kind",
    # The server's refusals
    "denied the request|denied request|failed calling webhook|is forbidden|exceeded quota|violates PodSecurity",
    "is invalid|is immutable|already exists|is too large|does not serve its kind",
    # Our own refusals
    "The approved plan is out of date|cannot be compared with the approved plan|approved plan|is refused",
    "set `recreate: true`|it is not recreated|`on_conflict` is `fail`|`allow_data_loss`|`adopt: always`|is owned by",
    "Nothing to patch|does not exist|has objects that its input lacks|is not pruned|[Aa]nother run|Other runs|lease",
    "changed by someone else|split the bundle|there is no (?:kind|such Node|spare node port)|keeps being deleted",
    "something has scaled it|has to wait for it|excludes other fields|was just taken by|has no subresource",
    "this bundle has another release|give the bundle another name to have both|would install anew",
    "an apply with `adopt: always` takes it over|holds no readable release|`json_patch` would|could not be deleted",
    "did not finish|is too slow|HTTP [45]\\d\\d",
    # Waits
    "(?:(?:is|are) )?not (?:ready|gone|present|rolled back)|ha(?:s|ve) failed|Gave up|Cannot wait|is being deleted",
    "held by the finalizer|cannot be scheduled|CrashLoopBackOff|ImagePullBackOff|ErrImagePull|InvalidImageName",
    "CreateContainerConfigError|OOMKilled|(?:Progress)?DeadlineExceeded|BackoffLimitExceeded",
    "Ready is (?:False|Unknown)",
)
_PHRASE = re.compile(rf"(?<!\w)(?:{'|'.join(_PHRASES)})(?!\w)")
# Fields and a planner's reasons are our own words but for a list item's key, as in `.env[name="A"]`, and one error.
_QUOTED = re.compile(r'\[\w*=(?:"(?:[^"\\]|\\.)*"|[^\]])*\]?|(?<=cannot be listed )\(.*\)', re.DOTALL)


def summary_of_error(error: SlipwayError) -> str:
    if not isinstance(error, ClusterError):
        return summary_of_message(str(error), _WRONG_INPUT if isinstance(error, InputError) else _UNKNOWN)
    field = error.field if error.cause in _CAUSES_WITH_FIELD else "".join(_ADMISSION.findall(str(error))[:1])
    return error.cause.value + (f" ({one_line(without_values(field), 200)})" if field else "")


def summary_of_message(message: str, otherwise: str = _UNKNOWN) -> str:
    """Summarise an error of which only the text is left. Its first line has the root cause."""
    line = message.strip().partition("\n")[0]
    found = _PLACE.match(line)
    place = found[0] if found else ""
    phrases = "; ".join(dict.fromkeys(_PHRASE.findall(line[len(place) :])))
    return ": ".join(filter(None, (place.removesuffix(": "), *_TEMPLATE.findall(line)[:1], phrases or otherwise)))


def without_values(text: str) -> str:
    return _QUOTED.sub("[...]", text)
