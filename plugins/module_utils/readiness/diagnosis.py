"""The message for a wait that has failed. It follows each object down to what blocks it, and names each cause once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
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
    details: Sequence[str] = ()
    is_namespace_lost: bool = False
    # A pod cannot start, or the details quote its log.
    has_root_cause: bool = False

    def rank(self) -> tuple[bool, ...]:
        """Return a sort key that puts root causes first: a lost namespace, then nodes, then pods that show why."""
        is_node = self.observed.identity.built_in_kind == "Node"
        return not self.is_namespace_lost, not is_node, not self.has_root_cause, not self.details


class Diagnosis:
    def __init__(self, session: Session, status: WaitStatus, goal: Goal, after: str = "") -> None:
        """`after` says how long the wait took, as in " after 5s"."""
        self._session = session
        self._status = status
        self._related = RelatedObjects(session, status.unready, goal)
        self._goal = goal
        self._after = after

    def message(self, also_ready: int) -> str:
        status = self._status
        lines = bounded([*self._describe_list_problems(), *self._describe_objects()])
        ready = also_ready + len(status.having(Status.READY))
        if ready and not status.has_failed_read:
            others = "other object" if status.unready else "object"
            lines.append(f"{count(ready, others)} {'is' if ready == 1 else 'are'} {self._goal.word}.")
        # Our reading of a custom kind may be wrong, and the user can replace it.
        custom = {each.identity.kind for each in status.unready if each.exists and not each.identity.built_in_kind}
        if custom and self._goal.is_by_rule and not status.is_hopeless:
            lines.append(f"The `readiness` option sets what counts as ready for {some(sorted(custom))}.")
        return "\n".join(lines)

    def pod_trouble(self, observed: ObservedObject) -> str:
        """Return the main thing that holds up a workload's pods."""
        causes = [] if observed.identity.built_in_kind == "Pod" else _by_cause(self._pods_of(observed))
        return self._tidy(causes[0][0].obstacle.text) if causes else ""

    def _describe_list_problems(self) -> list[list[str]]:
        by_reason: defaultdict[str, list[ListProblem]] = defaultdict(list)
        for problem in sorted(self._status.list_problems, key=lambda problem: not problem.is_final):
            trouble = self._related.namespace_trouble(problem.namespace)
            by_reason[f"{trouble}; {problem.reason}" if trouble else problem.reason].append(problem)
        paragraphs = []
        for reason, list_problems in by_reason.items():
            subjects = some([problem.subject for problem in list_problems])
            head = f"Cannot wait for {subjects}" if list_problems[0].is_final else f"Gave up on {subjects}{self._after}"
            paragraphs.append([f"{head}: {self._tidy(reason)}"])
        return paragraphs

    def _describe_objects(self) -> list[list[str]]:
        status = self._status
        unready = status.having(Status.FAILED) if status.is_hopeless else status.unready
        if status.has_failed_read:
            unready = [observed for observed in unready if observed.exists]
        # Each namespace costs a few lists and each finding a few reads, and the message has room for no more.
        namespaces = list(dict.fromkeys(observed.identity.namespace for observed in unready))[:_MAX_FOLLOWED]
        groups: defaultdict[tuple[object, ...], list[ObservedObject]] = defaultdict(list)
        findings: dict[tuple[object, ...], _Finding] = {}
        for observed in unready:
            is_followed = observed.identity.namespace in namespaces
            key = self._group_key(observed, follow=is_followed)
            groups[key].append(observed)
            if key not in findings:
                findings[key] = self._examine(observed, follow=is_followed and len(findings) < _MAX_FOLLOWED)
        return [
            [self._headline(groups[key], finding.reason), *(f"  {line}" for line in finding.details)]
            for key, finding in sorted(findings.items(), key=lambda item: item[1].rank())
        ]

    def _group_key(self, observed: ObservedObject, *, follow: bool) -> tuple[object, ...]:
        """Return a key that is equal for objects that are held up by the same thing."""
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
            predicate = f"{'are' if many else 'is'} not {self._goal.word}{self._after}"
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
        """Find out what holds up one object. Without `follow`, no request is made."""
        reason = observed.verdict.reason
        if not follow:
            return _Finding(observed, reason)
        if trouble := self._namespace_trouble(observed):
            return _Finding(observed, trouble, is_namespace_lost=True)
        pods = self._pods_of(observed)
        if self._awaits_its_pods(observed):
            return _Finding(observed, reason, list(self._pod_causes(pods)))
        if self._goal.state != "ready" or not observed.exists:
            return _Finding(observed, reason)
        shown = [alike[0] for alike in _by_cause(pods)[:_MAX_POD_CAUSES]]
        cannot_start = False
        if observed.identity.built_in_kind == "Pod":
            # The verdict says neither why `max_restarts` was passed, nor that the pod is of an earlier revision.
            is_restarting = too_many_restarts(observed, self._goal.max_restarts)
            causes = [pod.obstacle.text for pod in pods if is_restarting or pod.obstacle is EARLIER_REVISION]
            details = [*map(self._tidy, causes), *(line for pod in pods for line in self._evidence(pod, reason))]
        else:
            cannot_start = any(pod.obstacle.start_failure for pod in shown)
            details = [*self._conditions(observed), *self._pod_causes(pods)]
            if not pods:
                details += self._events(observed.identity.namespace, self._own_and_descendant_uids(observed), reason)
        reason = "; ".join(filter(None, (reason, self.pod_trouble(observed))))
        return _Finding(observed, reason, details, has_root_cause=cannot_start or any(map(self._related.log, shown)))

    def _awaits_its_pods(self, observed: ObservedObject) -> bool:
        return self._goal.state == "absent" and observed.awaits_dependents

    def _own_and_descendant_uids(self, observed: ObservedObject) -> set[str]:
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
        family = [observed.uid] if kind == "Pod" else sorted(self._own_and_descendant_uids(observed))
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

    def _evidence(self, pod: BlockedPod, shown_text: str) -> Iterator[str]:
        """Yield the events and log lines that add to `shown_text`."""
        # A pull that backs off may name its reason only in an event.
        if not pod.obstacle.conclusive or pod.obstacle.start_failure == "ImagePullBackOff":
            yield from self._events(pod.namespace, {pod.uid}, shown_text)
        if not pod.obstacle.container and pod.pvcs and self._goal.state == "ready":
            events = self._related.events(pod.namespace, "name", pod.pvcs)
            about_pvcs = (each for each in events if each.kind == "PersistentVolumeClaim" and each.name in pod.pvcs)
            event = next(about_pvcs, None)
            if event:
                yield f"PersistentVolumeClaim {event.name}: {self._tidy(event.text)}"
        yield from (f"log: {line}" for line in self._related.log(pod))

    def _events(self, namespace: str, uids: set[str], shown_text: str) -> list[str]:
        texts = (event.text for event in self._related.events(namespace, "uid", uids) if event.uid in uids)
        news = [
            text for text in _distinct_events(texts, shown_text) if not text.startswith(("BackOff:", "Failed: Error: "))
        ]
        return [f"event: {self._tidy(text)}" for text in news[:_MAX_EVENTS]]

    def _conditions(self, observed: ObservedObject) -> list[str]:
        """Describe the conditions of a custom resource that are not True, leaving out those that repeat a message."""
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
    """Group pods by their obstacle. Those whose status explains it come first, and then the largest groups."""
    by_signature = defaultdict(list)
    for pod in pods:
        by_signature[pod.obstacle.signature].append(pod)
    return sorted(by_signature.values(), key=lambda alike: (not alike[0].obstacle.conclusive, -len(alike)))


def _distinct_events(texts: Iterable[str], shown_text: str) -> list[str]:
    """Return one event for each reason and kind of message, unless `shown_text` has it.

    An event repeats with every pod that could not be created.
    """
    by_opening: dict[str, str] = {}
    for text in texts:
        if text.partition(": ")[2][-60:] not in shown_text:
            by_opening.setdefault(text[:25], text)
    return list(by_opening.values())
