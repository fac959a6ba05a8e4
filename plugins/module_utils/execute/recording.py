"""Keep a bundle's record in step with an apply: added to before the first write, and updated after the last."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Sequence

from ..bundles.record import Member, Members, Origin
from ..bundles.store import Bundle
from ..cluster.errors import ClusterError
from ..common.objects import Identity, has_ttl, is_terminating, uid_of
from ..common.threads import for_each
from ..plan.membership import Finding, another_run, given_up, with_input, with_outcome, with_true_scopes
from ..plan.run_once import has_run, input_digest, with_run
from .context import Context
from .ownership_evidence import Owners
from .progress import Progress
from .snapshot import Snapshot


class Recording:
    def __init__(self, context: Context, bundle: Bundle, objects: Sequence[Progress]) -> None:
        self._context = context
        self._bundle = bundle
        self._objects = [each for each in objects if not each.desired.implicit]
        self._jobs = {each for each in self._objects if has_ttl(each.desired.body)}
        self._digest = input_digest([each.planned for each in self._objects]) if self._jobs else ""

    @property
    def wanted(self) -> list[Identity]:
        return [each.identity for each in self._objects]

    def dropped(self) -> Members:
        """What the record had and the input no longer has."""
        wanted = set(self.wanted)
        members = with_true_scopes(self._bundle.at_start, wanted)
        return {identity: member for identity, member in members.items() if identity not in wanted}

    def finished_jobs(self, snapshot: Snapshot, must_succeed: Collection[Identity]) -> list[Progress]:
        snapshot.complete(self._jobs)
        return [
            job
            for job in self._jobs
            if snapshot.knows(job.identity)
            and has_run(
                self._bundle.at_start.get(job.identity),
                snapshot.peek(job.identity),
                self._digest,
                must_succeed=job.identity in must_succeed,
            )
        ]

    def add_input(self, snapshot: Snapshot, owners: Owners, finished_jobs: Collection[Progress]) -> None:
        snapshot.complete([each for each in self._objects if each.identity not in self._bundle.members])
        findings = {each.identity: Finding(each.desired.api_version) for each in self._objects}

        def examine(progress: Progress) -> None:
            desired, live = progress.desired, snapshot.peek(progress.identity)
            if desired.resource and live:
                # What stays unknown here is found out, and recorded, by the object's own attempts.
                with contextlib.suppress(ClusterError):
                    ownership = owners.of(self._context.executor.requests(progress, desired.resource, live), live)
                    findings[desired.identity] = Finding(desired.api_version, uid=uid_of(live), ownership=ownership)

        strangers = []
        for each in self._objects:
            live = snapshot.peek(each.identity)
            is_new_kind = each.desired.resource is None and not self._bundle.members.get(each.identity, Member("")).uid
            if live and not is_terminating(live):
                if self._context.policy.state != "created" and owners.is_open_question(each, live):
                    strangers.append(each)
            elif (snapshot.knows(each.identity) or is_new_kind) and each not in finished_jobs:
                findings[each.identity] = Finding(each.desired.api_version, is_absent=True)
        for_each(strangers, examine, workers=self._context.policy.concurrency)
        contested: set[Identity] = set()
        chart_crds = [each.identity for each in self._objects if each.desired.is_chart_crd]

        def edit(members: Members) -> Members:
            contested.update(given_up(members, findings.keys() & {*members, *self._bundle.at_start}))
            members = with_input(members, findings, self._context.policy.field_manager)
            return {**members, **{key: members[key]._replace(chart_crd=True) for key in chart_crds}}

        self._bundle.update(edit)
        for each in self._objects:
            if each.identity in contested:
                each.is_contested = not self._bundle.members[each.identity].part
                snapshot.forget(each.identity)

    def add_outcomes(self, *, awaited: Collection[Progress], unready: Collection[Identity], was_lost: bool) -> None:
        """The end of what is `awaited` is yet to be seen. With `was_lost`, the record went with its namespace."""
        outcomes = {each: each.outcome() for each in self._objects}
        has_changed = any(outcome.changed for outcome in outcomes.values())
        contested: list[Identity] = []

        def edit(members: Members) -> Members:
            members = with_true_scopes(members, self.wanted)
            contested[:] = [] if was_lost else given_up(members, self.wanted)
            for progress, outcome in outcomes.items():
                if outcome.identity in contested and not outcome.changed:
                    continue
                line = members.get(outcome.identity, Member(outcome.api_version))
                earlier = self._bundle.at_start.get(outcome.identity, Member(""))
                was_creating = earlier.origin is Origin.CREATING
                line = with_outcome(line, outcome, self._context.policy.field_manager, was_creating=was_creating)
                if progress in self._jobs and outcome.succeeded and outcome.uid:
                    line = with_run(
                        line,
                        outcome,
                        self._digest,
                        is_new=not earlier.uid,
                        is_awaited=progress in awaited,
                        has_failed=outcome.identity in unready,
                    )
                elif has_changed:
                    # The change called for another run of this Job, which did not come about.
                    line = line._replace(ran_for="", unverified=False)
                members[outcome.identity] = line
            return members

        self._bundle.update(edit)
        if contested:
            raise another_run(contested[0])
