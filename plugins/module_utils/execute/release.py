"""A bundle as a release: its runs, hooks and saved render, with one report. install.py and teardown.py use them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from ..bundles.record import Member, Members
from ..bundles.render import DamagedRenderError, SavedRender
from ..bundles.store import Bundle
from ..cluster.errors import ClusterError
from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, dig
from ..common.redaction import distinctive, redact, secret_values
from ..common.text import MAX_MESSAGE_LINES
from ..inputs.prepared import place_of_field
from ..manifests.load import Manifest
from ..plan.outcome import Outcome, Report, RollbackReport, combined
from .context import Context
from .hooks import Hooks
from .run import Run

Result = TypeVar("Result")


class AlreadyReportedError(Exception):
    """A run has failed, and says why itself."""


class Release:
    def __init__(
        self,
        context: Context,
        options: Json,
        manifests: Sequence[Manifest] | None,
        wanted_elsewhere: Callable[[], Mapping[Identity, str]] = dict,
    ) -> None:
        self._context = context
        self._policy = context.policy
        self._options = options
        self._helm_options: Json | None = options["helm"]
        self._manifests = manifests
        self._wanted_elsewhere = wanted_elsewhere
        self.run = Run(context, manifests, wanted_elsewhere)
        self._earlier_runs: list[Run] = []
        self._hooks = Hooks(context)
        # Whether it is still unknown which objects it has.
        self.is_unrendered = self._helm_options is not None
        self._saved: SavedRender | None = None
        self._problems: list[str] = []
        self._stored_something = False
        self._rollback: RollbackReport | None = None

    @property
    def failed(self) -> bool:
        return bool(self._problems) or any(run.failed for run in (*self._earlier_runs, self.run))

    @property
    def _release_name(self) -> str:
        return dig(self._helm_options, "release") or self._policy.bundle or ""

    def apply(self, before_wait: Callable[[], bool] = lambda: True, awaited_later: Collection[Identity] = ()) -> None:
        """The first phase. A bootstrap has all add-ons through it before any begins the second."""

    def remove(self) -> None:
        """The second phase, which deletes."""

    def roll_back(self, also_not_undone: Sequence[tuple[object, str]] = ()) -> None:
        """After a failure of either phase, if the task asks for it."""

    def report(self) -> Report:
        report = combined([run.report() for run in (*self._earlier_runs, self.run)])
        report = replace(
            report,
            outcomes=self._with_lines_of_fields(report.outcomes),
            problems=[*self._problems, *report.problems],
            record_changed=report.record_changed or self._stored_something,
            hooks=self._hooks.outcomes,
            rollback=self._rollback,
        )
        if self._saved is None:
            return report
        secrets = {value for each in self._saved.objects for value in secret_values(each.body)}
        notes = "" if self._policy.state == "absent" else redact(self._saved.notes, secrets)
        return replace(report, chart=self._saved.chart, notes=notes)

    def _with_lines_of_fields(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        """Each takes a pass over its file, and a message has room for only so many."""
        located = list(outcomes)
        refused = [
            (index, each.error.field) for index, each in enumerate(outcomes) if isinstance(each.error, ClusterError)
        ]
        for index, field in [each for each in refused if each[1]][:MAX_MESSAGE_LINES]:
            place = place_of_field(self._options, outcomes[index].source, field)
            located[index] = replace(outcomes[index], error_source=place)
        return located

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except AlreadyReportedError:
            pass
        except SlipwayError as error:
            self._problems.append(str(error))

    def _read_saved(self, *, excuse_damage: bool) -> tuple[SavedRender | None, bool]:
        """With whether it was damaged."""
        try:
            return self._store("read", self._context.renders.read), False
        except DamagedRenderError as error:
            if excuse_damage:
                return None, True
            if self._policy.state == "absent":
                raise SlipwayError(f"{error} With `hooks: false` under `helm`, a teardown does without it.") from None
            raise

    def _note_render(self, uid: str) -> None:
        """A uid in the record tells a render that someone deleted from one that a killed run never wrote."""
        self._edit_record(lambda members: {**members, self._context.renders.identity: Member("v1", uid)})

    def _delete_render(self) -> None:
        self._note_render("")
        self._store("deleted", self._context.renders.delete)
        identity = self._context.renders.identity
        self._edit_record(lambda members: {key: line for key, line in members.items() if key != identity})

    def _store(self, verb: str, step: Callable[[], Result]) -> Result:
        try:
            result = self._context.retry("keeping the saved render", step)
        except ClusterError as error:
            raise SlipwayError(f"{self._context.renders.place} cannot be {verb}: {error}") from None
        self._stored_something = self._stored_something or verb != "read"
        return result

    def _load_record(self) -> Bundle:
        bundle = self._context.new_bundle()
        bundle.load()
        return bundle

    def _edit_record(self, edit: Callable[[Members], Members]) -> None:
        self._load_record().update(edit)

    def _mask(self, manifests: Sequence[Manifest]) -> None:
        self._context.session.secrets |= distinctive(value for each in manifests for value in secret_values(each.body))
