"""The words in which operators report status.

A word that is not here says nothing. These lists are frozen: add none.
"""

from __future__ import annotations

import re
from typing import Any


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# As the last word of a condition's type, these should be True. As a phase, they say that all is well.
ACHIEVED = _set("""
    accepted admitted applied approved attached available bound complete completed compliant configured connected
    created deployed established health healthy initialised initialized installed issued operational programmed
    provisioned reachable ready reconciled registered resolved satisfied success successful succeeded synced
    synchronized valid validated verified
""")
# Good as a phase, but a condition of this type may be False on a healthy object.
STEADY = _set("active done finished green ok online running up")
# All that an operator has done is take note of the object.
FIRST_STEPS = _set("acknowledged created launched new registered requested")
# A condition that ends in one of these is False on most healthy objects.
STATES_OF_REST = _set("""
    archived canceled cancelled changed cordoned deleted deprecated detected disabled drained drifted enabled evicted
    hibernated limited locked migratable modified needed paused preempted reached removed required restarted scaled
    skipped stopped suspended terminated throttled triggered upgradeable used
""")
BROKEN = _set("""
    aborted backoff blocked broken conflict conflicted crash crashed critical degraded denied disconnected down err
    error errored errors exceeded exception expired fail failed failing failure failures fatal faulted forbidden
    incomplete insufficient invalid lost misconfigured missing offline red refused rejected stalled stuck timedout
    timeout unable unauthorized unavailable unhealthy unreachable unready unrecoverable unresolved unschedulable
    unsuccessful unsupported
""")
UNDER_WAY = _set("""
    allocating applying attaching awaiting binding booting bootstrapping building cloning configuring connecting
    creating deleting deploying destroying downloading draining expanding finalising finalizing importing init
    initialising initializing initiating inprogress installing issuing joining launching loading migrating modifying
    pausing pending preparing processing progress progressing promoting provisioning queued rebooting reconciling
    reconfiguring recovering recreating replacing resizing restarting restoring resuming retrying rolling scaling
    scheduling setting starting stopping submitted syncing terminating unpacking updating upgrading validating
    verifying waiting
""")
# As the reason of a False condition: the user did not ask for what it reports on.
NOT_WANTED = re.compile(r"disabled|not(applicable|configured|enabled|needed|requested|required|used)|skipped", re.I)

_NEGATIONS = _set("non not partial partially")
_NEGATED = ACHIEVED | STEADY | {"found", "started"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words(text: Any) -> list[str]:
    """Split text into lower-case words. `OSDsNotReady`, `not_ready` and `NOT READY` all end in "not", "ready"."""
    return [word.lower() for word in _WORD.findall(text)] if isinstance(text, str) else []


def is_negated(phrase: list[str]) -> bool:
    return any(first in _NEGATIONS and second in _NEGATED for first, second in zip(phrase, phrase[1:]))


def is_trouble(phrase: list[str]) -> bool:
    if {"no", "not", "without"}.intersection(phrase[:-1]) or is_negated(phrase):
        return is_negated(phrase)
    # "ScaledDown" and "ShutDown" are what the user asked for.
    return phrase == ["down"] or phrase[-3:] == ["out", "of", "sync"] or not (BROKEN - {"down"}).isdisjoint(phrase)


def is_under_way(phrase: list[str]) -> bool:
    """Return whether work is going on, as for `Creating` and `UpgradePending` but not `ProvisioningSucceeded`."""
    is_over = (
        bool(phrase) and phrase[-1] in ACHIEVED | {"done", "finished"} and phrase[0] not in ("waiting", "awaiting")
    )
    return not is_over and not UNDER_WAY.isdisjoint(phrase) and "no" not in phrase and "not" not in phrase


def is_good(phrase: list[str]) -> bool:
    return not (ACHIEVED | STEADY).isdisjoint(phrase) and not is_trouble(phrase) and not is_under_way(phrase)
