"""The work of `lock` for one host: add the missing entries to the lock file, verify the others, and fill the cache."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from ..module_utils.common.checksums import ChecksumError, checksum_of
from ..module_utils.common.errors import InputError, SlipwayError, raise_faults
from ..module_utils.common.feedback import Feedback
from ..module_utils.common.objects import Json, canonical_json
from ..module_utils.common.text import aligned, one_line, some
from ..module_utils.common.threads import for_each
from ..module_utils.inputs.cache import Cache
from ..module_utils.inputs.download import download
from ..module_utils.inputs.helm.files import unpack
from ..module_utils.inputs.helm.metadata import info_of
from ..module_utils.inputs.helm.program import MAX_PROCESSES
from ..module_utils.inputs.helm.pull import Pulled, newest_versions, pull
from ..module_utils.inputs.helm.remote import Remote
from ..module_utils.inputs.kustomize import remote_bases
from ..module_utils.inputs.prepared import reads_input
from ..module_utils.inputs.sops import format_of_encrypted
from ..module_utils.manifests.load import Source, load
from ..module_utils.options.helm import exact_version
from .colours import Coloured, colour_of_change, coloured_table
from .controller_files import ControllerFiles
from .lock_file import LockFile, Requirement, requirements_of


class LockUpdater:
    def __init__(
        self, options: Json, files: ControllerFiles, feedback: Feedback, answers: Json, *, check: bool
    ) -> None:
        """`answers` is shared by all hosts of the run, so that no server is asked the same thing twice."""
        self.is_changed = False
        self._lock = LockFile(options["lock"], may_be_missing=True)
        self._update = options["update"]
        self._files = files
        self._feedback = feedback
        self._answers = answers
        self._check = check

    def run(self, addons: Sequence[Json]) -> list[Json]:
        """Return a table row for each entry. The lock is written only if every entry could be resolved."""
        requirements = [(addon, requirement) for addon in addons for requirement in requirements_of(addon)]
        rows: dict[int, Json] = {}
        faults: list[str] = []

        def work(index: int) -> None:
            addon, requirement = requirements[index]
            try:
                rows[index] = self._lock_requirement(addon, requirement)
            except SlipwayError as error:
                faults.append(f"add-on {addon['name']}: {error}")

        for_each(range(len(requirements)), work, workers=MAX_PROCESSES)
        raise_faults(sorted(faults))
        changes = [(row["addon"], row["entry"]) for row in rows.values() if row["change"]]
        self.is_changed = bool(changes) or not self._lock.path.exists()
        if self.is_changed and not self._check:
            self._lock.add(changes)
        return [rows[index] for index in sorted(rows)]

    def _lock_requirement(self, addon: Json, requirement: Requirement) -> Json:
        """Resolve or verify one requirement, and return its table row."""
        name, cache = addon["name"], Cache(addon["cache"])
        entry = earlier = self._lock.find(name, requirement)
        # Hosts that share an entry must all get it from their own sources, so only the first of them updates it.
        resolved = self._answers.setdefault("resolved", [])
        must_update = bool({name, "all"} & {*self._update}) and [name, earlier] not in resolved
        is_kept = earlier is not None and not must_update
        if entry is None or must_update:
            entry = self._once("entry", requirement, partial(self._resolve, addon, requirement, cache))
            resolved.append([name, entry])
        locked = requirement._replace(option=dict(requirement.option))
        locked.pin(entry)
        # An entry that has just been resolved need not be fetched again, for this host or a later one.
        self._once("content", locked, partial(self._verify, addon, locked, cache) if is_kept else lambda: None)
        # Another host may have resolved it, into another cache.
        if not self._check and cache.get(entry["checksum"]) is None:
            self._verify(addon, locked, cache)
        allowed, newest = "", ""
        if requirement.has_versions:
            allowed, newest = self._once("newest", requirement, partial(self._newest, addon, requirement))
        change = ""
        if entry != earlier:
            change = "updated" if earlier else "added"
        was = earlier.get("version", "") if earlier else ""
        return {"addon": name, "entry": entry, "change": change, "was": was, "allowed": allowed, "newest": newest}

    def _once(self, question: str, requirement: Requirement, ask: Callable[[], Any]) -> Any:
        """Return the answer that any host of this run has got from the same source, or raise its failure."""
        key = canonical_json([question, requirement.source, requirement.asked, requirement.option["checksum"]])
        if key not in self._answers:
            try:
                self._answers[key] = {"value": ask()}
            except SlipwayError as error:
                self._answers[key] = {"error": str(error)}
                self._answers["has_failed"] = True
        if "error" in self._answers[key]:
            raise InputError(self._answers[key]["error"])
        return self._answers[key]["value"]

    def _resolve(self, addon: Json, requirement: Requirement, cache: Cache) -> Json:
        """Fetch what the requirement asks for, and return a new entry for it."""
        name, checksum = str(requirement), requirement.option["checksum"]
        # Only the repository can say whether an archive is of the version that is asked for.
        cached = cache.get(checksum) if checksum and not requirement.has_versions else None
        data, tag = Pulled(cached) if cached else self._fetch(addon, requirement)
        entry = dict(requirement.asked)
        if requirement.is_chart:
            version = info_of(unpack(data, name), name)["version"]
            # A registry knows the chart only by its tag, which may lack the v of its version.
            entry["version"] = tag if tag and exact_version(tag) == exact_version(version) else version
        elif not (format_of_encrypted(data, name) or load([Source(name, data)], lambda _warning: None)):
            raise InputError(f"{name}: it has no objects")
        entry["checksum"] = checksum or checksum_of(data)
        if not self._check:
            cache.put(entry["checksum"], data)
        return entry

    def _verify(self, addon: Json, locked: Requirement, cache: Cache) -> None:
        """Compare a locked entry with what its source has now, and fill the cache."""
        checksum = locked.option["checksum"]
        is_needed = not self._check and cache.get(checksum) is None
        try:
            data = self._fetch(addon, locked, may_retry=is_needed).archive
        except InputError as error:
            if is_needed or isinstance(error, ChecksumError):
                raise
            self._feedback.warn(f"add-on {addon['name']}: {locked} could not be compared with its source: {error}")
        else:
            if is_needed:
                cache.put(checksum, data)

    def _fetch(self, addon: Json, requirement: Requirement, *, may_retry: bool = True) -> Pulled:
        # Once the run has failed, it is not worth waiting for a server.
        retry_timeout = addon["retry_timeout"] if may_retry and not self._answers.get("has_failed") else 0
        timeouts = {"request_timeout": addon["request_timeout"], "retry_timeout": retry_timeout}
        checksum = requirement.option["checksum"]
        if not requirement.is_chart:
            return Pulled(download(requirement.option["url"], checksum, self._feedback, **timeouts))
        return pull(self._remote(requirement), checksum, self._feedback, **timeouts)

    def _newest(self, addon: Json, requirement: Requirement) -> list[str]:
        """Return the newest version that the requirement's range allows, and the newest of all."""
        try:
            return newest_versions(
                self._remote(requirement), [requirement.asked["asked"], "*"], addon["request_timeout"]
            )
        except SlipwayError as error:
            self._feedback.warn(f"add-on {addon['name']}: the newer versions of {requirement} are not known: {error}")
            return ["unknown", "unknown"]

    def _remote(self, requirement: Requirement) -> Remote:
        ca_cert = requirement.option["ca_cert"]
        return Remote.of(requirement.option, self._files.read(self._files.find(ca_cert)) if ca_cert else None)


def lock_table(rows: Iterable[Json]) -> list[Coloured]:
    """Return the lines of the table. If hosts share an entry, the row of the host that changed it is shown."""
    cells: dict[str, list[str]] = {}
    for row in sorted(rows, key=lambda each: bool(each["change"])):
        entry = row["entry"]
        locked = entry.get("version") or entry["checksum"][:19]
        locked = f"{row['was']} -> {locked}" if row["was"] not in ("", locked) else locked
        source = [entry.get("chart") or entry["url"], entry.get("asked", "")]
        line = [row["addon"], *source, locked, row["allowed"], row["newest"], row["change"]]
        cells[canonical_json([row["addon"], entry])] = list(map(one_line, line))
    head = ["add-on", "chart or URL", "asked", "locked", "newest allowed", "newest", ""]
    lines = sorted(cells.values())
    return coloured_table(aligned([head, *lines]), [colour_of_change(bool(line[-1])) for line in lines])


def warn_of_remote_bases(addons: Sequence[Json], files: ControllerFiles, warn: Callable[[str], None]) -> None:
    for addon in (each for each in addons if reads_input(each) and not each["remote_src"]):
        # A kustomization that cannot be read is reported when it is built.
        with contextlib.suppress(InputError):
            if bases := [base for each in addon["kustomize"] or () for base in remote_bases(files.find(each))]:
                advice = "pin it to a commit, or copy it into your repository"
                warn(f"add-on {addon['name']}: kustomize fetches {some(bases, 10)}, which cannot be locked; {advice}")
