"""Add to a lock what one host's add-ons lack, and fill the cache."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from ..module_utils.common.checksums import ChecksumError, checksum_of, verified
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
from ..module_utils.manifests.load import Source, load
from ..module_utils.options.helm import exact_version
from .controller_files import ControllerFiles
from .lock_file import LockFile, Requirement, requirements_of


class Locker:
    def __init__(
        self, options: Json, files: ControllerFiles, feedback: Feedback, answers: Json, *, check: bool
    ) -> None:
        """`answers` are those that other hosts of this run have got, so that nothing is asked twice."""
        self.is_changed = False
        self._lock = LockFile(options["lock"], may_be_missing=True)
        self._update = options["update"]
        self._files = files
        self._feedback = feedback
        self._answers = answers
        self._check = check

    def run(self, addons: Sequence[Json]) -> list[Json]:
        """A row for each entry. The lock is written only if all could be resolved."""
        requirements = [(addon, requirement) for addon in addons for requirement in requirements_of(addon)]
        rows: dict[int, Json] = {}
        faults: list[str] = []

        def work(index: int) -> None:
            addon, requirement = requirements[index]
            try:
                rows[index] = self._row(addon, requirement)
            except SlipwayError as error:
                faults.append(f"add-on {addon['name']}: {error}")

        for_each(range(len(requirements)), work, workers=MAX_PROCESSES)
        raise_faults(sorted(faults))
        changes = [(row["addon"], row["entry"]) for row in rows.values() if row["change"]]
        self.is_changed = bool(changes) or not self._lock.path.exists()
        if self.is_changed and not self._check:
            self._lock.add(changes)
        return [rows[index] for index in sorted(rows)]

    def _row(self, addon: Json, requirement: Requirement) -> Json:
        name, cache = addon["name"], Cache(addon["cache"])
        entry = earlier = self._lock.find(name, requirement)
        # Hosts that share an entry must all get it from their own sources, so only the first of them updates it.
        resolved = self._answers.setdefault("resolved", [])
        is_to_update = bool({name, "all"} & {*self._update}) and [name, earlier] not in resolved
        is_old = earlier is not None and not is_to_update
        if entry is None or not is_old:
            entry = self._once("entry", requirement, partial(self._resolve, addon, requirement, cache))
            resolved.append([name, entry])
        locked = requirement._replace(option=dict(requirement.option))
        locked.pin(entry)
        # What has just been resolved need not be fetched again, for this host or a later one.
        self._once("content", locked, partial(self._verify, addon, locked, cache) if is_old else lambda: None)
        # Another host may have resolved it, into another cache.
        if not self._check and cache.get(entry["checksum"]) is None:
            self._verify(addon, locked, cache)
        is_listed = requirement.has_versions
        newest = self._once("newest", requirement, partial(self._newest, addon, requirement)) if is_listed else ["", ""]
        change = "" if entry == earlier else "updated" if earlier else "added"
        was = earlier.get("version", "") if earlier else ""
        return {"addon": name, "entry": entry, "change": change, "was": was, "allowed": newest[0], "newest": newest[1]}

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
        name, checksum = str(requirement), requirement.option["checksum"]
        # Only the repository can say whether an archive is of the version that is asked for.
        cached = checksum and not requirement.has_versions and cache.get(checksum)
        data, tag = Pulled(cached) if cached else self._fetch(addon, requirement)
        entry = dict(requirement.asked)
        if requirement.is_chart:
            version = info_of(unpack(data, name), name)["version"]
            # A registry knows the chart only by its tag, which may lack the v of its version.
            entry["version"] = tag if tag and exact_version(tag) == exact_version(version) else version
        elif not load([Source(name, data)], lambda _warning: None):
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
        remote = self._remote(requirement)
        pulled = pull(remote, self._feedback, **timeouts)
        verified(pulled.archive, checksum, f"chart {remote.name}")
        return pulled

    def _newest(self, addon: Json, requirement: Requirement) -> list[str]:
        """The newest version that its range allows, and the newest of all."""
        try:
            return newest_versions(
                self._remote(requirement), [requirement.asked["asked"], "*"], addon["request_timeout"]
            )
        except SlipwayError as error:
            self._feedback.warn(f"add-on {addon['name']}: the newer versions of {requirement} are not known: {error}")
            return ["unknown", "unknown"]

    def _remote(self, requirement: Requirement) -> Remote:
        ca_cert = requirement.option["ca_cert"]
        return Remote.of(requirement.option, self._files.read(ca_cert) if ca_cert else None)


def lock_table(rows: Iterable[Json]) -> list[str]:
    """Where hosts share an entry, the one that changed it tells."""
    cells: dict[str, list[str]] = {}
    for row in sorted(rows, key=lambda each: bool(each["change"])):
        entry = row["entry"]
        locked = entry.get("version") or entry["checksum"][:19]
        locked = f"{row['was']} -> {locked}" if row["was"] not in ("", locked) else locked
        source = [entry.get("chart") or entry["url"], entry.get("asked", "")]
        line = [row["addon"], *source, locked, row["allowed"], row["newest"], row["change"]]
        cells[canonical_json([row["addon"], entry])] = list(map(one_line, line))
    head = ["add-on", "chart or URL", "asked", "locked", "newest allowed", "newest", ""]
    return aligned([head, *sorted(cells.values())])


def warn_of_remote_bases(addons: Sequence[Json], files: ControllerFiles, warn: Callable[[str], None]) -> None:
    for addon in (each for each in addons if reads_input(each) and not each["remote_src"]):
        # A run says what is wrong with one that cannot be read.
        with contextlib.suppress(InputError):
            if bases := [base for each in addon["kustomize"] or () for base in remote_bases(files.find(each))]:
                advice = "pin it to a commit, or copy it into your repository"
                warn(f"add-on {addon['name']}: kustomize fetches {some(bases, 10)}, which cannot be locked; {advice}")
