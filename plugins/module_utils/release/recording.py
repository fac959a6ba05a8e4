"""Keep a bundle's record in step with an apply: added to before the first write, and updated after the last."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Sequence

from ..bundles.bundle import Bundle
from ..bundles.record import Member, Members, Origin
from ..cluster.errors import ClusterError
from ..common.objects import Identity, has_ttl, is_terminating, uid_of, version_of
from ..common.threads import for_each
from ..engine.apply import Applier
from ..engine.context import Context
from ..plan.desired import Desired
from ..plan.membership import Finding, with_input, with_outcome, with_true_scopes
from ..plan.outcome import JobRun
from ..plan.run_once import has_run, input_digest, with_run, without_run


class Recording:
    def __init__(self, context: Context, bundle: Bundle, applier: Applier, targets: Sequence[Desired]) -> None:
        self._context = context
        self._journal = context.journal
        self._bundle = bundle
        self._snapshot = applier.snapshot
        self._owners = applier.owners
        self._targets = [each for each in targets if not each.implicit]
        self._jobs = [each for each in self._targets if has_ttl(each.body)]
        self._digest = input_digest(self._targets) if self._jobs else ""
        # Those that have been added to the record so far.
        self._added: dict[Desired, None] = {}

    @property
    def wanted(self) -> list[Identity]:
        return [self._journal[each].target.identity for each in self._targets]

    def finished_jobs(self, must_succeed: Collection[Identity]) -> list[Desired]:
        self._snapshot.complete(self._jobs)
        lines, now = self._bundle.at_start, self._context.now()
        for job in self._jobs:
            self._note_recorded_run(job)
        return [
            job
            for job in self._jobs
            if self._snapshot.knows(job)
            and has_run(
                lines.get(job.identity),
                self._snapshot.peek(job),
                self._digest,
                now,
                must_succeed=job.identity in must_succeed,
            )
        ]

    def add_input(self, due: Sequence[Desired], finished_jobs: Collection[Desired] = ()) -> None:
        """`due` are about to be applied, and the snapshot has been asked for them."""
        bundle, snapshot, due = self._bundle, self._snapshot, [each for each in due if not each.implicit]
        snapshot.complete([each for each in due if each.identity not in bundle.members])
        findings = {each.identity: Finding(each.api_version) for each in due}
        strangers = []
        for each in due:
            live = snapshot.peek(each)
            is_new_kind = each.resource is None and not bundle.members.get(each.identity, Member("")).uid
            if live and not is_terminating(live):
                if self._context.policy.state != "created" and self._owners.is_open_question(each, live):
                    strangers.append(each)
            elif (snapshot.knows(each) or is_new_kind) and each not in finished_jobs:
                findings[each.identity] = Finding(each.api_version, is_absent=True)

        def examine(target: Desired) -> None:
            # What stays unknown here is found out, and recorded, by the object's own attempts.
            with contextlib.suppress(ClusterError):
                live = snapshot.peek(target) or {}
                ownership = self._owners.of(target, live)
                findings[target.identity] = Finding(target.api_version, uid=uid_of(live), ownership=ownership)

        def edit(members: Members) -> Members:
            members = with_input(members, findings, self._context.policy.field_manager)
            return {**members, **{key: members[key]._replace(chart_crd=True) for key in chart_crds}}

        chart_crds = [each.identity for each in due if each.is_chart_crd]
        for_each(strangers, examine, workers=self._context.policy.concurrency)
        bundle.update(edit)
        self._added.update(dict.fromkeys(due))

    def add_outcomes(self, *, awaited: Collection[Identity], was_lost: bool) -> None:
        """The end of what is `awaited` is yet to be seen. With `was_lost`, the record went with its namespace."""
        bundle, manager = self._bundle, self._context.policy.field_manager
        histories = [self._journal[each] for each in self._targets if each in self._added or self._journal[each].uid]
        identities = [each.target.identity for each in histories]
        has_changed = any(each.writes for each in histories)

        def edit(members: Members) -> Members:
            members = with_true_scopes(members, identities)
            for history in histories:
                identity, outcome = history.target.identity, history.outcome()
                line = members.get(identity, Member(outcome.api_version))
                earlier = bundle.at_start.get(identity, Member(""))
                line = with_outcome(line, outcome, manager, was_creating=earlier.origin is Origin.CREATING)
                if outcome.removes_itself and outcome.succeeded and outcome.uid:
                    is_awaited = identity in awaited
                    line = with_run(line, history, self._digest, is_new=not earlier.uid, is_awaited=is_awaited)
                elif has_changed:
                    # The change called for another run of this Job, which did not come about.
                    line = without_run(line)
                # A record that has none yet gains them only when it is written anyway.
                is_news = has_changed or (line.respellings and not line.respellings >= (history.respellings or set()))
                if history.respellings is not None and is_news:
                    line = line._replace(respellings=history.respellings)
                members[identity] = line
            return members

        if was_lost:
            bundle.restore_after_namespace_loss()
        bundle.update(edit)

    def _note_recorded_run(self, job: Desired) -> None:
        record, live = self._bundle.record, self._snapshot.peek(job)
        entry = self._bundle.at_start.get(job.identity, Member(""))
        version, succeeded = version_of(live) if live else "", bool(entry.ran_for) and not entry.unverified
        run = JobRun(entry.uid, version, succeeded, record.name, record.namespace, self._digest)
        self._journal.note_recorded_run(job, run)
