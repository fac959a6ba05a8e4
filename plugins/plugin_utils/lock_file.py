"""Read and write the lock file, and pin the add-ons to its versions and checksums before they are fetched.

People keep these files in git for years: see docs/formats.md before changing the format.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..module_utils.common.checksums import CHECKSUM_FORM, checksum_of, is_checksum, normal_checksum
from ..module_utils.common.errors import InputError, raise_faults
from ..module_utils.common.files import absolute, read, write_whole
from ..module_utils.common.libraries import yaml
from ..module_utils.common.objects import Json, canonical_json, copy_json, dig
from ..module_utils.common.redaction import printable_url
from ..module_utils.common.text import is_url, some
from ..module_utils.inputs.helm.remote import Remote
from ..module_utils.options.helm import ChartOrigin, origin_of

FORMAT = 1
_HEADER = "# Written by slipway.k8s.lock.\n"
_ASKED = ("chart", "asked", "url", "query")
_RESTORE = "Restore it, or delete it and run the playbook `lock`"


class Requirement(NamedTuple):
    """A URL or a remote chart that an add-on needs."""

    # The keys that identify its entry in the lock. The repository is not among them, so that a mirror may serve it.
    asked: Json
    # The `helm` option, or the mapping in `src`.
    option: Json
    is_chart: bool

    def __str__(self) -> str:
        if "url" in self.asked:
            return self.asked["url"]
        return f"the chart {self.asked['chart']} {self.asked['asked']}"

    @property
    def has_versions(self) -> bool:
        """Return whether this is a chart whose name has no tag or digest, so that a version must be chosen."""
        return "chart" in self.asked and not re.search("[:@]", self.asked["chart"])

    @property
    def source(self) -> str:
        """Return a digest of where this is fetched from, and with which login."""
        keys = ("url", "repo", "chart", "username", "password")
        return checksum_of(canonical_json([self.option.get(key) for key in keys]).encode("utf-8", "replace"))

    def pin(self, entry: Json) -> None:
        """Set the locked checksum and version in the add-on's option."""
        self.option["checksum"] = entry["checksum"]
        if self.has_versions and entry.get("version"):
            self.option["version"] = entry["version"]


def requirements_of(addon: Json) -> list[Requirement]:
    """Return what the add-on fetches. Each URL in its `src` is changed to a mapping, which can take a checksum."""
    if not addon["enabled"] or addon["state"] == "absent":
        return []
    if addon["src"]:
        addon["src"] = [
            {"url": each, "checksum": None} if isinstance(each, str) and is_url(each) else each for each in addon["src"]
        ]
    requirements = [
        Requirement(_by_url(each["url"]), each, False) for each in addon["src"] or () if isinstance(each, dict)
    ]
    helm = addon["helm"]
    if helm and origin_of(helm) is not ChartOrigin.PATH:
        remote = Remote.of(helm, None)
        by_name = {"chart": remote.chart or remote.url.rpartition("/")[2], "asked": remote.version or "*"}
        requirements.append(
            Requirement(_by_url(remote.url) if remote.origin is ChartOrigin.URL else by_name, helm, True)
        )
    return requirements


def _by_url(url: str) -> Json:
    """Return the keys that identify a URL. Its query may choose the content but may hold a token, so it is hashed."""
    query = url.partition("#")[0].partition("?")[2]
    return {"url": printable_url(url), **({"query": checksum_of(query.encode())} if query else {})}


class LockFile:
    def __init__(self, path: str, *, may_be_missing: bool = False) -> None:
        self.path = absolute(path)
        self._addons: dict[str, list[Json]] = {}
        if self.path.exists():
            self._addons = self._decode(read(str(self.path)))
        elif not may_be_missing:
            raise InputError(f"the lock {self.path} does not exist; run the playbook `lock` to write it")

    def find(self, addon: str, requirement: Requirement) -> Json | None:
        """Return the add-on's entry for the requirement, unless the task gives a different checksum."""
        entry = next((each for each in self._addons.get(addon, ()) if _asked(each) == requirement.asked), None)
        return entry if entry and requirement.option["checksum"] in (None, entry["checksum"]) else None

    def add(self, entries: Iterable[tuple[str, Json]]) -> None:
        """Write the file with these entries added. Entries that another run has added meanwhile are kept."""
        directory = Path(os.path.realpath(self.path)).parent
        try:
            directory.mkdir(parents=True, exist_ok=True)
            with contextlib.ExitStack() as stack:
                # The file itself is replaced, so concurrent runs lock its directory instead.
                descriptor = os.open(directory, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                addons = self._decode(read(str(self.path))) if self.path.exists() else {}
                for addon, entry in entries:
                    others = [each for each in addons.get(addon, ()) if _asked(each) != _asked(entry)]
                    addons[addon] = sorted([*others, entry], key=lambda each: canonical_json(_asked(each)))
                content = copy_json({"format": FORMAT, "addons": dict(sorted(addons.items()))})
                text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=1000)
                write_whole(self.path, f"{_HEADER}---\n{text}".encode())
        except OSError as error:
            raise InputError(f"the lock {self.path} cannot be written: {error.strerror}") from None

    def _decode(self, data: bytes) -> dict[str, list[Json]]:
        try:
            # Every value is text to this loader, so an unquoted 1.10 stays as it is.
            content = yaml.load(data, Loader=yaml.BaseLoader)
            if repeated := next(_repeated_keys(yaml.compose(data, Loader=yaml.BaseLoader)), None):
                raise self._damaged_error(f"line {repeated.start_mark.line + 1} repeats the key {repeated.value}")
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            raise self._damaged_error(
                f"line {mark.line + 1} is not valid YAML" if mark else "it is not UTF-8 text"
            ) from None
        version = str(dig(content, "format"))
        if version.isdecimal() and int(version) > FORMAT:
            problem = f"has format {version}, and this release reads up to {FORMAT}"
            raise InputError(f"the lock {self.path} {problem}; upgrade slipway.k8s")
        addons = dig(content, "addons") or {}
        if version != str(FORMAT) or not isinstance(addons, dict):
            raise self._damaged_error("it needs `format: 1` and a mapping `addons`")
        return {name: self._entries(name, given or []) for name, given in addons.items()}

    def _entries(self, addon: str, given: Any) -> list[Json]:
        entries: list[Json] = []
        for each in given if isinstance(given, list) else [given]:
            is_text = isinstance(each, dict) and all(isinstance(value, str) for value in each.values())
            if not (is_text and ("url" in each or each.keys() >= {"chart", "asked", "version"})):
                raise self._damaged_error(
                    f"each entry of the add-on {addon} needs a `url`, or `chart`, `asked` and `version`"
                )
            entry = {**each, "checksum": normal_checksum(each.get("checksum", ""))}
            if not is_checksum(entry["checksum"]):
                raise self._damaged_error(f"a checksum of the add-on {addon} is not {CHECKSUM_FORM}")
            if any(_asked(other) == _asked(entry) and other != entry for other in entries):
                raise self._damaged_error(f"the add-on {addon} has two entries for the same chart or URL")
            entries.append(entry)
        return entries

    def _damaged_error(self, cause: str) -> InputError:
        return InputError(f"the lock {self.path} is damaged: {cause}. {_RESTORE}")


def _repeated_keys(node: Any) -> Iterator[Any]:
    """Yield each key that a mapping has twice. A merge in git can cause that, and YAML would use the last one."""
    if isinstance(node, yaml.MappingNode):
        keys = [key.value for key, _value in node.value]
        for index, (key, value) in enumerate(node.value):
            if key.value in keys[:index]:
                yield key
            else:
                yield from _repeated_keys(value)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _repeated_keys(item)


def _asked(entry: Json) -> Json:
    return {key: entry[key] for key in _ASKED if key in entry}


def pin_addons(options: Json, *, must_cover: bool = True) -> None:
    """Set the locked version and checksum on all that the add-ons fetch. With `must_cover`, none may be missing."""
    if not options["lock"] or options["state"] == "absent":
        return
    requirements = [
        (addon["name"], requirement) for addon in options["addons"] for requirement in requirements_of(addon)
    ]
    try:
        lock = LockFile(options["lock"], may_be_missing=not (requirements and must_cover))
    except InputError as error:
        names = some(list(dict.fromkeys(name for name, _requirement in requirements)))
        raise InputError(f"add-on {names}: {error}" if names else str(error)) from None
    faults = []
    for name, requirement in requirements:
        if entry := lock.find(name, requirement):
            requirement.pin(entry)
        elif must_cover and not requirement.option["checksum"]:
            missing = f"{requirement} with this query" if "query" in requirement.asked else requirement
            faults.append(
                f"add-on {name}: the lock {lock.path} does not have {missing}; run the playbook `lock` to add it"
            )
    raise_faults(faults)
