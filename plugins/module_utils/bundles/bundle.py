"""One bundle's record and saved render behind one door. They are read once, and again only to see who else wrote."""

from __future__ import annotations

import contextlib
import secrets
import threading
import time
from collections.abc import Callable, Collection, Iterable
from functools import partial

from ..cluster.errors import NAMESPACE_GONE, Cause, ClusterError
from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, version_of
from ..common.resources import CONFIG_MAPS
from ..plan.desired import Desired, bookkeeping
from ..plan.membership import another_run, is_same_to_user
from ..plan.operations import Create, Delete, Operation, Pin, Replace
from ..plan.outcome import Action
from ..plan.turn import Turn
from .access import Access
from .record import LABEL, Member, Members, Record, Summary, encode, record_of, with_summary
from .render import ADVICE, DamagedRenderError, SavedRender, Status
from .render_store import RenderStore

Edit = Callable[[Members], Members]

# Losing a race with another run is no failure, so it is run again even with `retry_timeout: 0`.
MAX_RACES = 20
DEPLOYED = "deployed"


class Bundle:
    def __init__(self, access: Access, name: str, namespace: str) -> None:
        self.record = Record(name, namespace, {})
        # Asked to bring the record's namespace into being, and says whether it could.
        self.provide_namespace: Callable[[str], bool] = lambda _name: False
        # Lines that this run has taken over with the release.
        self.inherited: Members = {}
        self._access = access
        self._target = bookkeeping(CONFIG_MAPS, self.record.identity)
        self._place = f"The record of bundle {name} (ConfigMap {self.record.identity.qualified_name})"
        self._render = RenderStore(access, self.record)
        self._stored: Json | None = None
        # When the request was sent that last showed the record. Zero after a write that failed.
        self._seen_at = 0.0
        # What a write would have stored whose reply never came.
        self._in_doubt: Members | None = None
        self._conclusion: Summary | None = None
        self._lock = threading.Lock()
        self._with_retries("read", self._read)
        # A run that began earlier or later may add members. Those are not this run's to prune.
        self.at_start = self.members
        self.turn = Turn(secrets.token_hex(4), self.at_start)
        self.summary_at_start = self.record.summary
        # What the run has found installed.
        self.chart = self.record.summary.chart

    @property
    def members(self) -> Members:
        return self.record.members

    @property
    def has_render(self) -> bool:
        return self.record.render_identity in self.members

    @property
    def keeps_passwords(self) -> bool:
        """Whether it keeps Secrets for claims that have outlived their workload. The saved render then stays too."""
        return any(key.built_in_kind == "Secret" and line.claims for key, line in self.members.items())

    @property
    def has_saved_render(self) -> bool:
        return bool(self._render.uid)

    @property
    def has_written_render(self) -> bool:
        """Or tried to, in this run."""
        return self._render.is_touched

    def line_of(self, target: Desired) -> Member | None:
        return self.members.get(target.key) or self.members.get(target.identity)

    def cover(self, keys: Iterable[Identity]) -> None:
        """Say which members the run is about, before it reads them."""
        self.turn.covered.update(keys)
        if self.turn.must_take_over(self.members):
            self._update(self.turn.taken)

    def cover_all(self) -> None:
        self.cover([*self.members, self.record.render_identity])
        self.at_start, self.turn.is_for_whole_bundle = self.members, True

    def start_over(self) -> None:
        """The record went with its namespace, which is no other run's doing."""
        self.refresh(since=time.monotonic())
        self.turn.lost.clear()
        if render := self._render.latest:
            self._render.look()
            self.save_render(None if self._render.uid else render, {})

    def update(self, edit: Edit, *, ends_turn: bool = False) -> None:
        """`edit` runs again on a fresh copy whenever another run has written first."""

        def in_turn(members: Members) -> Members:
            taken = self.turn.taken(members)
            edited = edit(taken)
            if ends_turn:
                return self.turn.given_back(self.turn.taken(edited))
            return members if edited == taken else self.turn.taken(edited)

        self._update(in_turn)

    def reserve(self, key: Identity, seen_at: float, likely: Callable[[], Collection[Identity]]) -> None:
        """Before a write that is pinned to the object as read at `seen_at`. `likely` ones are reserved with it.

        If the other run wants the same, a later look finds nothing to do. So losing is final only once that is over.
        """
        line = self.members.get(key, Member(""))
        if key in self.turn.lost and self.members and not line.run and self._seen_at:
            if self._seen_at < seen_at:
                raise another_run(key)
        else:
            if not (line.writing and line.run == self.turn.run):
                self.update(partial(self.turn.with_writes_to, [key, *likely()]))
            self.refresh(since=seen_at)
        # With no record, there is no run whose work could be undone.
        if key in self.turn.lost and self.members:
            raise ClusterError(Cause.STALE, str(another_run(key)))

    def demand(self, keys: Collection[Identity], edit: Edit = dict) -> None:
        """As `reserve`, for what is not read again: it fails at once if a later run has come."""

        def unless_lost(members: Members) -> Members:
            if lost := self.turn.lost.intersection(keys):
                raise another_run(min(lost))
            return self.turn.with_writes_to(keys, self.turn.taken(edit(members)))

        asked_at = time.monotonic()
        self.update(unless_lost)
        self.refresh(since=asked_at)
        self.update(unless_lost)

    def refresh(self, *, since: float) -> None:
        def look() -> None:
            with self._lock:
                if self._seen_at <= since:
                    self._read_again()

        self._with_retries("read", look)

    def end_turn(self, state: str, *, has_changed: bool) -> None:
        """With no `state`, all is as the run found it. Marks that stay behind only cost the next run a write."""
        first = self.summary_at_start
        changed_at = self._time() if has_changed else first.changed_at
        self._conclusion = Summary(state, self.chart if self.has_render else None, changed_at) if state else first
        if self.turn.held or self._summary(self.members) != self.record.summary:
            with contextlib.suppress(SlipwayError):
                self._update(self.turn.given_back)
        self._conclusion = None

    def read_render(self) -> SavedRender | None:
        identity = self._render.identity
        self._render.look(is_contested=identity in self.turn.contested)
        saved = self._render.content()
        # The uid tells a render that someone deleted from one that a killed run never wrote.
        if saved is None and self.members.get(identity, Member("")).uid:
            raise DamagedRenderError(f"{self._render.place} has been deleted. {ADVICE}.")
        return saved

    def save_render(self, render: SavedRender | None, inherited: Members, *, is_change: bool = True) -> None:
        """`inherited` are lines for what the release had under its last owner. With no render, only those are added."""
        identity = self._render.identity
        self.turn.covered.update(inherited)
        self.inherited |= inherited
        self.demand([identity], lambda members: {**inherited, identity: Member("v1"), **members})
        if render:
            self._render.write(render, is_change=is_change)
        self.update(partial(self._with_render_uid, self._render.uid))

    def set_status(self, status: Status) -> None:
        self._render.write_status(status)

    def drop_render(self) -> None:
        identity = self._render.identity
        if not self._render.uid:
            self._render.look()
        self.demand([identity], partial(self._with_render_uid, ""))
        self._render.delete()

        def without_line(members: Members) -> Members:
            return {key: line for key, line in members.items() if key != identity or key in self.turn.lost}

        self.update(without_line)

    def _with_render_uid(self, uid: str, members: Members) -> Members:
        identity = self._render.identity
        if identity in members and identity in self.turn.lost:
            return members
        return {**members, identity: members.get(identity, Member("v1"))._replace(uid=uid)}

    def _update(self, edit: Edit) -> None:
        def step() -> None:
            for races_left in reversed(range(MAX_RACES + 1)):
                try:
                    with self._lock:
                        return self._compare_and_swap(edit)
                except ClusterError as error:
                    # Outside the lock, since whoever makes the namespace may need the record.
                    is_cured = error.cause in NAMESPACE_GONE and self.provide_namespace(self.record.namespace)
                    is_race = error.cause in (Cause.STALE, Cause.ALREADY_EXISTS, Cause.NOT_FOUND)
                    if not (races_left and (is_cured or is_race)):
                        raise
            return None

        self._with_retries("written", step)

    def _compare_and_swap(self, edit: Edit) -> None:
        if not self._seen_at:
            self._read_again()
        members = edit(self.members)
        summary = self._summary(members)
        if members == self.members and summary == self.record.summary:
            return
        operation = self._operation(members, summary)
        self.turn.note_sending(members)
        sent_at, self._seen_at = time.monotonic(), 0
        try:
            reply = self._access.write(operation)
        except ClusterError as error:
            self._in_doubt = members if error.outcome_unknown else self._in_doubt
            if self._stored and error.cause in NAMESPACE_GONE:
                # The record has gone with its namespace, and the edit may have nothing left to write.
                raise ClusterError(Cause.STALE, str(error)) from None
            raise
        self._stored, self._seen_at = reply.body if members else None, sent_at
        self.record = self.record._replace(members=members, summary=summary)
        self.turn.note_stored(members)

    def _summary(self, members: Members) -> Summary:
        """A run's first write says that it is under way. Its last says how it ended, unless a later run has come."""
        stored, first, run = self.record.summary, self.summary_at_start, self.turn.run
        if not members:
            return Summary()
        if self._conclusion:
            # A run that has written nothing can still see that an earlier one's trouble is over.
            is_mended = stored == first and first.state not in ("", DEPLOYED) and self._conclusion.state == DEPLOYED
            return self._conclusion if stored.run == run or is_mended else stored
        if members == self.members or stored.run == run or (stored != first and self.turn.lost):
            return stored
        return Summary("pending", self.chart, self._time(), run)

    def _time(self) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self._access.now()))

    def _operation(self, members: Members, summary: Summary) -> Operation:
        stored, identity = self._stored, self.record.identity
        is_change = not is_same_to_user(members, self.at_start)
        if not members:
            return Delete(self._target, Action.DELETED if is_change else None, before=stored, pin=Pin.VERSION)
        content = with_summary(encode(members, self._place, stored), summary)
        if stored:
            return Replace(self._target, Action.UPDATED if is_change else None, {**stored, **content}, stored)
        metadata = {"name": identity.name, "namespace": identity.namespace, "labels": {LABEL: self.record.name}}
        return Create(self._target, Action.CREATED, {**self._target.body, "metadata": metadata, **content})

    def _read(self) -> None:
        sent_at = time.monotonic()
        stored = self._access.cluster.find(self._target, may_be_prefetched=True)
        self.record = record_of(stored) if stored else Record(self.record.name, self.record.namespace, {})
        self._stored, self._seen_at = stored, sent_at

    def _read_again(self) -> None:
        earlier = self._stored and version_of(self._stored)
        self._read()
        is_news = earlier != (self._stored and version_of(self._stored)) and self.members != self._in_doubt
        self._in_doubt = None
        self.turn.note_stored(self.members, is_news=is_news)

    def _with_retries(self, verb: str, step: Callable[[], None]) -> None:
        try:
            self._access.retry(f"keeping the record of bundle {self.record.name}", step)
        except ClusterError as error:
            hint = "; `bundle_namespace` sets where it is kept" if error.cause is Cause.FORBIDDEN else ""
            raise ClusterError(error.cause, f"{self._place} cannot be {verb}: {error}{hint}") from None
