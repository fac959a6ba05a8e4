"""Add to a lock what one host's add-ons lack, and fill the cache."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from ..module_utils.common.checksums import checksum_of, verified
from ..module_utils.common.errors import InputError, SlipwayError, raise_faults
from ..module_utils.common.feedback import Feedback
from ..module_utils.common.objects import Json, canonical_json
from ..module_utils.common.text import aligned, one_line, some
from ..module_utils.common.threads import for_each
from ..module_utils.inputs.cache import Cache
from ..module_utils.inputs.download import download
from ..module_utils.inputs.helm.files import unpack
from ..module_utils.inputs.helm.program import MAX_PROCESSES
from ..module_utils.inputs.helm.pull import newest_versions, pull
from ..module_utils.inputs.helm.remote import Remote
from ..module_utils.inputs.helm.source import info_of
from ..module_utils.inputs.kustomize import remote_bases
from ..module_utils.inputs.prepared import reads_input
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
        for row in (row for row in rows.values() if row["change"]):
            self._lock.put(row["addon"], row["entry"])
            self.is_changed = True
        self.is_changed |= not self._lock.path.exists()
        if self.is_changed and not self._check:
            self._lock.save()
        return [rows[index] for index in sorted(rows)]

    def _row(self, addon: Json, requirement: Requirement) -> Json:
        name, cache = addon["name"], Cache(addon["cache"])
        entry = earlier = self._lock.find(name, requirement)
        if entry is None or name in self._update or "all" in self._update:
            entry = self._once(
                ["entry", requirement.asked, requirement.option["checksum"]],
                partial(self._resolve, addon, requirement, cache),
            )
        if not self._check:
            locked = requirement._replace(option=dict(requirement.option))
            locked.pin(entry)
            cache.fetch(entry["checksum"], partial(self._fetch, addon, locked))
        is_listed = requirement.has_versions
        newest = (
            self._once(["newest", requirement.asked], partial(self._newest, addon, requirement))
            if is_listed
            else ["", ""]
        )
        change = "" if entry == earlier else "updated" if earlier else "added"
        was = earlier.get("version", "") if earlier else ""
        return {"addon": name, "entry": entry, "change": change, "was": was, "allowed": newest[0], "newest": newest[1]}

    def _once(self, question: object, ask: Callable[[], Any]) -> Any:
        key = canonical_json(question)
        if key not in self._answers:
            self._answers[key] = ask()
        return self._answers[key]

    def _resolve(self, addon: Json, requirement: Requirement, cache: Cache) -> Json:
        checksum = requirement.option["checksum"]
        data = (checksum and cache.get(checksum)) or self._fetch(addon, requirement)
        checksum = checksum or checksum_of(data)
        version = (
            {"version": info_of(unpack(data, str(requirement)), str(requirement))["version"]}
            if requirement.is_chart
            else {}
        )
        if not self._check:
            cache.put(checksum, data)
        return {**requirement.asked, **version, "checksum": checksum}

    def _fetch(self, addon: Json, requirement: Requirement) -> bytes:
        timeouts = {key: addon[key] for key in ("request_timeout", "retry_timeout")}
        if not requirement.is_chart:
            return download(requirement.option["url"], requirement.option["checksum"], self._feedback, **timeouts)
        remote = self._remote(requirement)
        return verified(
            pull(remote, self._feedback, **timeouts), requirement.option["checksum"], f"chart {remote.name}"
        )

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
