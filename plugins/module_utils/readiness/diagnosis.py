"""Say why a wait failed: follow each object down to what blocks it, and say each cause once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..cluster.session import Session
from ..common.graphs import reachable
from ..common.objects import POD_RUNNERS, Json, dig, is_built_in, mappings
from ..common.redaction import redact
from ..common.text import bounded, count, one_line, some
from .conditions import objections_of_parts
from .goal import Goal
from .observed import ObservedObject
from .related import EARLIER_REVISION, BlockedPod, RelatedObjects
from .verdict import Status, explain, status_of
from .wait_status import ListProblem, WaitStatus, too_many_restarts

_MAX_FOLLOWED = 12
_MAX_POD_CAUSES = 3
_MAX_CONDITIONS = 4
_MAX_EVENTS = 2


class _Finding(NamedTuple):
    observed: ObservedObject
    reason: str
    details: list[str]


def diagnose(session: Session, status: WaitStatus, goal: Goal, elapsed: float, *, also_fine: int = 0) -> str:
    """`also_fine` counts objects that were seen as they should be before the wait began."""
    diagnosis = _Diagnosis(session, status, goal, elapsed)
    lines = bounded([*diagnosis.list_problems(status), *diagnosis.objects(status)])
    fine = also_fine + len(status.having(Status.READY))
    if fine and not status.has_failed_read:
        others = "other object" if status.unready else "object"
        lines.append(f"{count(fine, others)} {'is' if fine == 1 else 'are'} {diagnosis.state_word}.")
    return "\n".join([*lines, *_advice(status, goal)])


def _advice(status: WaitStatus, goal: Goal) -> list[str]:
    """Our reading of a custom kind may be wrong, and the user can replace it."""
    if goal.state != "ready" or goal.condition or goal.fields or status.is_hopeless:
        return []
    kinds = sorted({each.identity.kind for each in status.unready if each.exists and not each.identity.built_in_kind})
    return [f"The `readiness` option sets what counts as ready for {some(kinds)}."] if kinds else []


def pod_trouble(session: Session, observed: ObservedObject, goal: Goal) -> str:
    """What holds up a workload's pods, for a line of progress."""
    return _Diagnosis(session, WaitStatus([observed]), goal, 0).pod_trouble(observed)


class _Diagnosis:
    def __init__(self, session: Session, status: WaitStatus, goal: Goal, elapsed: float) -> None:
        self.state_word = "gone" if goal.state == "absent" else goal.state
        self._session = session
        self._related = RelatedObjects(session, status.unready, goal)
        self._goal = goal
        self._after = f" after {elapsed:.0f}s" if elapsed else ""

    def list_problems(self, status: WaitStatus) -> list[list[str]]:
        by_reason: defaultdict[str, list[ListProblem]] = defaultdict(list)
        for problem in sorted(status.list_problems, key=lambda problem: not problem.final):
            trouble = self._related.namespace_trouble(problem.namespace)
            by_reason[f"{trouble}; {problem.reason}" if trouble else problem.reason].append(problem)
        paragraphs = []
        for reason, list_problems in by_reason.items():
            subjects = some([problem.subject for problem in list_problems])
            head = f"Cannot wait for {subjects}" if list_problems[0].final else f"Gave up on {subjects}{self._after}"
            paragraphs.append([f"{head}: {self._tidy(reason)}"])
        return paragraphs

    def objects(self, status: WaitStatus) -> list[list[str]]:
        unready = status.having(Status.FAILED) if status.is_hopeless else status.unready
        if status.has_failed_read:
            unready = [observed for observed in unready if observed.exists]
        # Each namespace costs a few lists and each finding a few reads, and the message has room for no more.
        namespaces = list(dict.fromkeys(observed.identity.namespace for observed in unready))[:_MAX_FOLLOWED]
        groups: defaultdict[tuple[object, ...], list[ObservedObject]] = defaultdict(list)
        findings: dict[tuple[object, ...], _Finding] = {}
        for observed in unready:
            is_in_reach = observed.identity.namespace in namespaces
            key = self._likeness(observed, follow=is_in_reach)
            groups[key].append(observed)
            if key not in findings:
                findings[key] = self._examine(observed, follow=is_in_reach and len(findings) < _MAX_FOLLOWED)
        order = sorted(groups, key=lambda key: _rank(findings[key]))
        return [[self._headline(groups[key], findings[key].reason), *findings[key].details] for key in order]

    def pod_trouble(self, observed: ObservedObject) -> str:
        causes = [] if observed.identity.built_in_kind == "Pod" else _by_cause(self._pods_of(observed))
        return self._tidy(causes[0][0].obstacle.text) if causes else ""

    def _likeness(self, observed: ObservedObject, *, follow: bool) -> tuple[object, ...]:
        """Equal for objects that are held up by the same thing."""
        trouble = self._namespace_trouble(observed) if follow else ""
        if trouble:
            return (trouble,)
        signatures = frozenset(pod.obstacle.signature for pod in self._pods_of(observed)) if follow else frozenset()
        is_pod = observed.identity.built_in_kind == "Pod" and observed.verdict.status is Status.PENDING
        reason = "" if is_pod and signatures else observed.verdict.reason
        return (observed.identity.kind, observed.verdict.status, reason, signatures)

    def _headline(self, group: list[ObservedObject], reason: str) -> str:
        first, many = group[0], len(group) > 1
        if first.verdict.status is Status.FAILED:
            predicate = "have failed" if many else "has failed"
        else:
            predicate = f"{'are' if many else 'is'} not {self.state_word}{self._after}"
        if not many:
            return f"{first.identity} {predicate}: {self._tidy(reason)}"
        same_kind = all(observed.identity.kind == first.identity.kind for observed in group)
        names = [observed.identity.qualified_name if same_kind else observed.identity for observed in group]
        noun = f"{first.identity.kind} objects" if same_kind else "objects"
        return f"{len(group)} {noun} {predicate}: {self._tidy(reason)} ({some(names)})"

    def _namespace_trouble(self, observed: ObservedObject) -> str:
        if observed.exists or self._goal.state == "absent":
            return ""
        return self._related.namespace_trouble(observed.identity.namespace)

    def _examine(self, observed: ObservedObject, *, follow: bool) -> _Finding:
        reason = observed.verdict.reason
        if follow and self._awaits_its_pods(observed):
            return _Finding(observed, reason, [f"  {line}" for line in self._pod_causes(self._pods_of(observed))])
        if not follow or self._goal.state != "ready" or not observed.exists:
            return _Finding(observed, (follow and self._namespace_trouble(observed)) or reason, [])
        pods = self._pods_of(observed)
        if observed.identity.built_in_kind == "Pod":
            # The verdict says neither why `max_restarts` was passed, nor that the pod is of an earlier revision.
            is_restarting = too_many_restarts(observed, self._goal.max_restarts)
            causes = [pod.obstacle.text for pod in pods if is_restarting or pod.obstacle is EARLIER_REVISION]
            details = [*map(self._tidy, causes), *(line for pod in pods for line in self._evidence(pod, reason))]
        else:
            details = [*self._conditions(observed), *self._pod_causes(pods)]
            if not pods:
                details += self._events(observed.identity.namespace, self._family(observed), reason)
        reason = "; ".join(filter(None, (reason, self.pod_trouble(observed))))
        return _Finding(observed, reason, [f"  {line}" for line in details])

    def _awaits_its_pods(self, observed: ObservedObject) -> bool:
        return self._goal.state == "absent" and observed.awaits_dependents

    def _family(self, observed: ObservedObject) -> set[str]:
        identity = observed.identity
        owns_workloads = not is_built_in(identity.group) or identity.kind == "CronJob"
        if not identity.namespace or not (owns_workloads or identity.kind == "Deployment"):
            return {observed.uid}
        return reachable([observed.uid], self._related.children(identity.namespace, of_any_kind=owns_workloads))

    def _pods_of(self, observed: ObservedObject) -> list[BlockedPod]:
        identity, kind = observed.identity, observed.identity.built_in_kind
        if not observed.exists or not (self._goal.state == "ready" or self._awaits_its_pods(observed)):
            return []
        if kind == "APIService":
            service = dig(self._related.body(observed), "spec", "service")
            return self._related.pods_behind(service["namespace"], service["name"]) if service else []
        if not identity.namespace or kind not in ("", *POD_RUNNERS):
            return []
        by_uid = self._related.blocked_pods_by_uid(identity.namespace)
        family = [observed.uid] if kind == "Pod" else sorted(self._family(observed))
        return list({pod.uid: pod for uid in family for pod in by_uid.get(uid, ())}.values())

    def _pod_causes(self, pods: list[BlockedPod]) -> Iterator[str]:
        causes = _by_cause(pods)
        for alike in causes[:_MAX_POD_CAUSES]:
            pod, text = alike[0], self._tidy(alike[0].obstacle.text)
            yield f"{len(alike)} pods: {text}, e.g. {pod.name}" if len(alike) > 1 else f"pod {pod.name}: {text}"
            yield from (f"  {line}" for line in self._evidence(pod, text))
        others = sum(map(len, causes[_MAX_POD_CAUSES:]))
        if others:
            yield f"{count(others, 'more pod')} with other causes"

    def _evidence(self, pod: BlockedPod, said: str) -> Iterator[str]:
        # A pull that backs off may name its reason only in an event.
        if not pod.obstacle.conclusive or "ImagePullBackOff" in said:
            yield from self._events(pod.namespace, {pod.uid}, said)
        if not pod.obstacle.container and pod.pvcs and self._goal.state == "ready":
            events = self._related.events(pod.namespace, "name", pod.pvcs)
            about_pvcs = (each for each in events if each.kind == "PersistentVolumeClaim" and each.name in pod.pvcs)
            event = next(about_pvcs, None)
            if event:
                yield f"PersistentVolumeClaim {event.name}: {self._tidy(event.text)}"
        if pod.obstacle.container:
            yield from (f"log: {line}" for line in self._related.log(pod))

    def _events(self, namespace: str, uids: set[str], said: str) -> list[str]:
        texts = (event.text for event in self._related.events(namespace, "uid", uids) if event.uid in uids)
        news = [text for text in _unsaid(texts, said) if not text.startswith(("BackOff:", "Failed: Error: "))]
        return [f"event: {self._tidy(text)}" for text in news[:_MAX_EVENTS]]

    def _conditions(self, observed: ObservedObject) -> list[str]:
        """For a custom kind. Those that were summed up from another repeat its message."""
        if observed.identity.built_in_kind:
            return []
        by_message: dict[str, Json] = {}
        body = self._related.body(observed)
        for found in mappings(body, "status", "conditions"):
            message = str(found.get("message") or "")
            if status_of(found) != "True" and message not in observed.verdict.reason:
                by_message.setdefault(message, found)
        of_parts = (text for text in objections_of_parts(body) if text not in observed.verdict.reason)
        return [self._tidy(text) for text in (*of_parts, *map(explain, by_message.values()))][:_MAX_CONDITIONS]

    def _tidy(self, text: str) -> str:
        return one_line(redact(text, self._session.secrets), 400)


def _by_cause(pods: list[BlockedPod]) -> list[list[BlockedPod]]:
    by_signature = defaultdict(list)
    for pod in pods:
        by_signature[pod.obstacle.signature].append(pod)
    return sorted(by_signature.values(), key=lambda alike: (not alike[0].obstacle.conclusive, -len(alike)))


def _unsaid(texts: Iterable[str], said: str) -> list[str]:
    """One for each reason and kind of message: an event repeats with every pod that could not be made."""
    by_opening: dict[str, str] = {}
    for text in texts:
        if text.partition(": ")[2][-60:] not in said:
            by_opening.setdefault(text[:25], text)
    return list(by_opening.values())


def _rank(finding: _Finding) -> tuple[bool, ...]:
    """Root causes first: a lost namespace, then nodes, then whatever has a cause to show."""
    observed = finding.observed
    return (
        not finding.reason.startswith("the namespace "),
        observed.identity.built_in_kind != "Node",
        not any("log: " in line or " cannot " in line for line in finding.details),
        not finding.details,
    )
