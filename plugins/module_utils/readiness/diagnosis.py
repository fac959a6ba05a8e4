"""Say why a wait failed: follow each object down to what blocks it, and say each cause once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..cluster.session import Session
from ..common.graphs import reachable
from ..common.objects import Json, dig, is_built_in, mappings
from ..common.redaction import redact
from ..common.text import bounded, count, one_line, some
from .goal import Goal
from .sighting import Sighting
from .standing import Gap, Standing
from .surroundings import BlockedPod, Surroundings
from .verdict import Status, explain, status_of
from .workloads import POD_OWNERS

_MAX_FOLLOWED = 12
_MAX_POD_CAUSES = 3
_MAX_CONDITIONS = 4
_MAX_EVENTS = 2


class _Finding(NamedTuple):
    sighting: Sighting
    reason: str
    details: list[str]


def diagnose(session: Session, standing: Standing, goal: Goal, elapsed: float, *, also_fine: int = 0) -> str:
    """`also_fine` counts objects that were seen as they should be before the wait began."""
    diagnosis = _Diagnosis(session, goal, elapsed)
    lines = bounded([*diagnosis.gaps(standing), *diagnosis.objects(standing)])
    fine = also_fine + len(standing.having(Status.READY))
    if fine and not any(gap.unreadable for gap in standing.gaps):
        others = "other object" if standing.unready else "object"
        lines.append(f"{count(fine, others)} {'is' if fine == 1 else 'are'} {diagnosis.state_word}.")
    return "\n".join(lines)


class _Diagnosis:
    def __init__(self, session: Session, goal: Goal, elapsed: float) -> None:
        self.state_word = "gone" if goal.state == "absent" else goal.state
        self._session = session
        self._surroundings = Surroundings(session)
        self._goal = goal
        self._after = f"after {elapsed:.0f}s"

    def gaps(self, standing: Standing) -> list[list[str]]:
        by_reason: defaultdict[str, list[Gap]] = defaultdict(list)
        for gap in sorted(standing.gaps, key=lambda gap: not gap.final):
            trouble = self._surroundings.namespace_trouble(gap.namespace)
            by_reason[f"{trouble}; {gap.reason}" if trouble else gap.reason].append(gap)
        paragraphs = []
        for reason, gaps in by_reason.items():
            subjects = some([gap.subject for gap in gaps])
            head = f"Cannot wait for {subjects}" if gaps[0].final else f"Gave up on {subjects} {self._after}"
            paragraphs.append([f"{head}: {self._tidy(reason)}"])
        return paragraphs

    def objects(self, standing: Standing) -> list[list[str]]:
        unready = standing.having(Status.FAILED) if standing.is_hopeless else standing.unready
        if any(gap.unreadable for gap in standing.gaps):
            unready = [sighting for sighting in unready if sighting.exists]
        # Each namespace costs a few lists and each finding a few reads, and the message has room for no more.
        namespaces = list(dict.fromkeys(sighting.identity.namespace for sighting in unready))[:_MAX_FOLLOWED]
        groups: defaultdict[tuple[object, ...], list[Sighting]] = defaultdict(list)
        findings: dict[tuple[object, ...], _Finding] = {}
        for sighting in unready:
            is_in_reach = sighting.identity.namespace in namespaces
            key = self._likeness(sighting, follow=is_in_reach)
            groups[key].append(sighting)
            if key not in findings:
                findings[key] = self._examine(sighting, follow=is_in_reach and len(findings) < _MAX_FOLLOWED)
        order = sorted(groups, key=lambda key: _rank(findings[key]))
        return [[self._headline(groups[key], findings[key].reason), *findings[key].details] for key in order]

    def _likeness(self, sighting: Sighting, *, follow: bool) -> tuple[object, ...]:
        """Equal for objects that are held up by the same thing."""
        trouble = self._namespace_trouble(sighting) if follow else ""
        if trouble:
            return (trouble,)
        signatures = frozenset(pod.obstacle.signature for pod in self._pods_of(sighting)) if follow else frozenset()
        is_pod = sighting.identity.built_in_kind == "Pod" and sighting.verdict.status is Status.PENDING
        reason = "" if is_pod and signatures else sighting.verdict.reason
        return (sighting.identity.kind, sighting.verdict.status, reason, signatures)

    def _headline(self, group: list[Sighting], reason: str) -> str:
        first, many = group[0], len(group) > 1
        if first.verdict.status is Status.FAILED:
            predicate = "have failed" if many else "has failed"
        else:
            predicate = f"{'are' if many else 'is'} not {self.state_word} {self._after}"
        if not many:
            return f"{first.identity} {predicate}: {self._tidy(reason)}"
        same_kind = all(sighting.identity.kind == first.identity.kind for sighting in group)
        names = [sighting.identity.qualified_name if same_kind else sighting.identity for sighting in group]
        noun = f"{first.identity.kind} objects" if same_kind else "objects"
        return f"{len(group)} {noun} {predicate}: {self._tidy(reason)} ({some(names)})"

    def _namespace_trouble(self, sighting: Sighting) -> str:
        if sighting.exists or self._goal.state == "absent":
            return ""
        return self._surroundings.namespace_trouble(sighting.identity.namespace)

    def _examine(self, sighting: Sighting, *, follow: bool) -> _Finding:
        reason = sighting.verdict.reason
        if not follow or self._goal.state != "ready" or not sighting.exists:
            return _Finding(sighting, (follow and self._namespace_trouble(sighting)) or reason, [])
        pods = self._pods_of(sighting)
        if sighting.identity.built_in_kind == "Pod":
            details = [line for pod in pods for line in self._evidence(pod, reason)]
        else:
            details = [*self._conditions(sighting), *self._pod_causes(pods)]
            if not pods:
                details += self._events(sighting.identity.namespace, self._family(sighting), reason)
        return _Finding(sighting, reason, [f"  {line}" for line in details])

    def _family(self, sighting: Sighting) -> set[str]:
        identity = sighting.identity
        custom = not is_built_in(identity.group)
        if not identity.namespace or not (custom or identity.kind == "Deployment"):
            return {sighting.uid}
        return reachable([sighting.uid], self._surroundings.children(identity.namespace, of_custom_kind=custom))

    def _pods_of(self, sighting: Sighting) -> list[BlockedPod]:
        identity, kind = sighting.identity, sighting.identity.built_in_kind
        if not sighting.exists or self._goal.state != "ready":
            return []
        if kind == "APIService":
            service = dig(self._surroundings.body(sighting), "spec", "service")
            return self._surroundings.pods_behind(service["namespace"], service["name"]) if service else []
        if not identity.namespace or kind not in ("", "Pod", *POD_OWNERS):
            return []
        by_uid = self._surroundings.blocked_pods_by_uid(identity.namespace)
        family = [sighting.uid] if kind == "Pod" else sorted(self._family(sighting))
        return list({pod.uid: pod for uid in family for pod in by_uid.get(uid, ())}.values())

    def _pod_causes(self, pods: list[BlockedPod]) -> Iterator[str]:
        by_signature = defaultdict(list)
        for pod in pods:
            by_signature[pod.obstacle.signature].append(pod)
        causes = sorted(by_signature.values(), key=lambda alike: (not alike[0].obstacle.conclusive, -len(alike)))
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
        if not pod.obstacle.container and pod.claims:
            events = self._surroundings.events(pod.namespace)
            about_claims = (each for each in events if each.kind == "PersistentVolumeClaim" and each.name in pod.claims)
            event = next(about_claims, None)
            if event:
                yield f"claim {event.name}: {self._tidy(event.text)}"
        if pod.obstacle.container:
            yield from (f"log: {line}" for line in self._surroundings.log(pod))

    def _events(self, namespace: str, uids: set[str], said: str) -> list[str]:
        texts = (event.text for event in self._surroundings.events(namespace) if event.uid in uids)
        news = [text for text in _unsaid(texts, said) if not text.startswith(("BackOff:", "Failed: Error: "))]
        return [f"event: {self._tidy(text)}" for text in news[:_MAX_EVENTS]]

    def _conditions(self, sighting: Sighting) -> list[str]:
        """For a custom kind. Those that were summed up from another repeat its message."""
        if sighting.identity.built_in_kind:
            return []
        by_message: dict[str, Json] = {}
        for found in mappings(self._surroundings.body(sighting), "status", "conditions"):
            message = str(found.get("message") or "")
            if status_of(found) != "True" and message not in sighting.verdict.reason:
                by_message.setdefault(message, found)
        return [self._tidy(explain(found)) for found in by_message.values()][:_MAX_CONDITIONS]

    def _tidy(self, text: str) -> str:
        return one_line(redact(text, self._session.secrets), 400)


def _unsaid(texts: Iterable[str], said: str) -> list[str]:
    """One for each reason and kind of message: an event repeats with every pod that could not be made."""
    by_opening: dict[str, str] = {}
    for text in texts:
        if text.partition(": ")[2][-60:] not in said:
            by_opening.setdefault(text[:25], text)
    return list(by_opening.values())


def _rank(finding: _Finding) -> tuple[bool, ...]:
    """Root causes first: a lost namespace, then nodes, then whatever has a cause to show."""
    sighting = finding.sighting
    return (
        not finding.reason.startswith("the namespace "),
        sighting.identity.built_in_kind != "Node",
        not any("log: " in line or " cannot " in line for line in finding.details),
        not finding.details,
    )
