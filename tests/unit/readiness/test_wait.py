"""What `wait_for` returns, shown with the wait for the API server, which needs no objects."""

import contextlib
from types import SimpleNamespace

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.errors import Cause, ClusterError
from ansible_collections.slipway.k8s.plugins.module_utils.readiness.goal import Goal
from ansible_collections.slipway.k8s.plugins.module_utils.readiness.wait import WaitTask, wait_for
from ansible_collections.slipway.k8s.plugins.module_utils.readiness.wait_status import ListProblem, WaitStatus


def session(*errors):
    remaining = list(errors)

    def check_readyz():
        if remaining:
            raise remaining.pop(0)

    feedback = SimpleNamespace(activity=lambda *_arguments: contextlib.nullcontext())
    return SimpleNamespace(reader=SimpleNamespace(check_readyz=check_readyz), feedback=feedback)


def test_a_transient_error_is_waited_out():
    task = WaitTask(None, Goal(), timeout=60, poll_interval=0)
    assert wait_for(session(ClusterError(Cause.UNREACHABLE, "refused")), task).is_met


def test_a_single_look_names_no_time_unless_it_is_given_one():
    result = wait_for(session(ClusterError(Cause.UNREACHABLE, "refused")), WaitTask(None, Goal()))
    assert not result.is_met
    assert result.diagnose() == "The API server is not ready: refused"
    assert result.diagnose(7) == "The API server is not ready after 7s: refused"


@pytest.mark.parametrize(
    ("error", "has_failed_read", "is_hopeless"),
    [
        (None, False, False),
        (ClusterError(Cause.UNAVAILABLE, "busy"), True, False),
        (ClusterError(Cause.FORBIDDEN, "no"), True, True),
    ],
)
def test_the_cause_of_a_list_problem_decides_whether_the_wait_goes_on(error, has_failed_read, is_hopeless):
    status = WaitStatus([], [ListProblem("Pod objects", "a reason", error=error)])
    assert (status.is_met, status.has_failed_read, status.is_hopeless) == (False, has_failed_read, is_hopeless)
