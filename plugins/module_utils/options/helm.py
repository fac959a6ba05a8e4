"""The `helm` option: its spec, its checks, and what kind of place it names for the chart."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from ..common.checksums import CHECKSUM_FORM, is_checksum, normal_checksum
from ..common.errors import raise_faults
from ..common.objects import Json
from ..common.text import is_url
from ..common.trees import walk
from ..manifests.ciphertext import WHERE_DECRYPTED, is_encrypted
from ..manifests.document import ODD_SPACE, ODD_SPACE_FAULT
from .selectors import is_dns_name

HELM_SPEC: Json = {
    "chart": {"type": "str"},
    "repo": {"type": "str"},
    "version": {"type": "raw"},
    "checksum": {"type": "str"},
    "values": {"type": "raw"},
    "values_files": {"type": "raw"},
    "release": {"type": "str"},
    "hooks": {"type": "bool", "default": True},
    "crds": {"type": "str", "default": "upgrade", "choices": ["upgrade", "create", "skip"]},
    "refresh": {"type": "bool", "default": False},
    "username": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "ca_cert": {"type": "str"},
    "pass_credentials": {"type": "bool", "default": False},
    "plain_http": {"type": "bool", "default": False},
}

CHECK_THE_LOGIN = "check `helm.username` and `helm.password`, or the `url` and the login in `bootstrap_logins`"
HALF_A_LOGIN = "`helm.username` and `helm.password`, or those of a login, must be given together"

_EXACT_VERSION = re.compile(r"=?\s*v?(\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?)")


class ChartOrigin(enum.Enum):
    PATH = enum.auto()
    URL = enum.auto()
    REPOSITORY = enum.auto()
    REGISTRY = enum.auto()


def origin_of(helm: Json) -> ChartOrigin:
    if (helm["repo"] or helm["chart"]).startswith("oci://"):
        return ChartOrigin.REGISTRY
    if helm["repo"]:
        return ChartOrigin.REPOSITORY
    return ChartOrigin.URL if is_url(helm["chart"]) else ChartOrigin.PATH


def exact_version(version: str | None) -> str | None:
    """Return the version without the leading v, which Helm ignores. Return None for a range."""
    match = _EXACT_VERSION.fullmatch(version or "")
    return match[1] if match else None


def normalise_helm(options: Json) -> None:
    helm = options["helm"]
    if helm is None:
        return
    if helm["release"] is None:
        helm["release"] = options["bundle"]
    helm["layers"] = take_layers(helm)
    # What a teardown does that has only the bundle's name. `override` does not change it.
    helm["saved_hooks"] = helm["hooks"]
    helm["checksum"] = normal_checksum(helm["checksum"])
    if type(helm["version"]) in (int, str):
        helm["version"] = str(helm["version"]).strip() or None


def take_layers(helm: Json) -> list[Json]:
    """Remove `values_files` and `values` from the option, and return them as one list in which the later wins.

    A layer is `{"path": ..., "optional": ...}` or `{"values": ...}`. Raise if either option is malformed.
    """
    files, values = helm.pop("values_files", None), helm.pop("values", None)
    files = files if isinstance(files, list) else [] if files is None else [files]
    layers = [{"optional": False, **(each if isinstance(each, dict) else {"path": each})} for each in files]
    raise_faults(list(_values_faults(layers, values)))
    return [*layers, *([{"values": values}] if values else ())]


def _values_faults(files: Sequence[Json], values: Any) -> Iterator[str]:
    if values is not None and not isinstance(values, dict):
        yield "`helm.values` must be a mapping"
    elif is_encrypted(values):
        yield f"`helm.values` is encrypted with SOPS; {WHERE_DECRYPTED}"
    elif key := next(_oddly_indented_keys(values), None):
        yield f"`helm.values` has the key {key!r}: {ODD_SPACE_FAULT}"
    for index, each in enumerate(files):
        path = each.get("path")
        if each.keys() != {"path", "optional"} or not (isinstance(path, str) and path and path.isprintable()):
            advice = "give the values themselves as `helm.values`"
            yield f"`helm.values_files[{index}]` must be a path, or a mapping with only `path` and `optional`; {advice}"
        elif not isinstance(each["optional"], bool):
            yield f"`optional` of {path} in `helm.values_files` must be true or false"


def helm_faults(options: Json) -> Iterator[str]:
    helm = options["helm"]
    if helm is None:
        return
    if not options["bundle"]:
        yield "`helm` needs `bundle`, with which the chart's render is saved"
    elif not is_dns_name(helm["release"], 53):
        advice = "set `helm.release` to up to 53 lower-case letters, digits, - and ."
        yield f"{helm['release']!r} is not a valid release name: {advice}"
    # An empty username or password is refused only when the chart is pulled, since a cached chart needs no login.
    if (helm["username"] and helm["password"] is None) or (helm["password"] and helm["username"] is None):
        yield HALF_A_LOGIN
    if helm["checksum"] is not None and not is_checksum(helm["checksum"]):
        yield f"`helm.checksum` must be {CHECKSUM_FORM}"
    if "-----BEGIN" in (helm["ca_cert"] or ""):
        yield "`helm.ca_cert` must be the path of a file, not its content"
    if helm["chart"] is not None:
        yield from _source_faults(helm)
    elif options["state"] != "absent":
        yield "`helm.chart` is required"


def _oddly_indented_keys(values: Json | None) -> Iterator[str]:
    for _location, value in walk(values):
        if isinstance(value, dict):
            yield from (key for key in value if re.match(ODD_SPACE, key))


def _source_faults(helm: Json) -> Iterator[str]:
    chart, repo, version = helm["chart"], helm["repo"], helm["version"]
    if not chart or not chart.isprintable():
        yield "`helm.chart` must be a name, a path or a URL, on one line"
    elif repo and "://" in chart:
        yield "`helm.chart` is a URL, so leave out `helm.repo`"
    elif repo and not is_address(repo):
        yield "`helm.repo` must be a URL, such as https://charts.example.org; names from `helm repo add` are not used"
    elif repo and not (is_url(repo) or origin_of(helm) is ChartOrigin.REGISTRY):
        yield "`helm.repo` must be an http, https or oci URL"
    elif "://" in chart and (origin_of(helm) is ChartOrigin.PATH or not is_address(chart)):
        yield "`helm.chart` is not a valid http, https or oci URL"
    if version is not None and not (isinstance(version, str) and version.isprintable()):
        yield "`helm.version` must be text on one line; quote it, since YAML reads 1.10 as the number 1.1"
    elif version and not exact_version(version) and origin_of(helm) in (ChartOrigin.PATH, ChartOrigin.URL):
        yield "a range in `helm.version` needs a repository or registry to choose from"


def is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return url.isprintable() and bool(parts.scheme and parts.hostname) and parts.port != 0
    except ValueError:
        return False
