import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.errors import Cause, ClusterError
from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError, TransientError
from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from ansible_collections.slipway.k8s.plugins.module_utils.common.retry import retry, retry_on_conflict

CONFLICT = ClusterError(Cause.STALE, "changed")


def failing_with(*errors):
    """Return a step that raises these errors in turn and then succeeds, and the arguments of its calls."""
    calls = []

    def step(*arguments):
        calls.append(arguments)
        if len(calls) <= len(errors):
            raise errors[len(calls) - 1]
        return "done"

    return step, calls


def test_a_transient_error_is_retried_and_shown_as_progress():
    feedback, lines = Feedback(), []
    step, _calls = failing_with(TransientError("not yet"))

    def watched():
        lines.extend(feedback.progress())
        return step()

    assert retry(watched, timeout=60, feedback=feedback, doing="reading", label="web") == "done"
    assert lines == ["web: reading", "web: reading; retrying: not yet"]
    assert feedback.progress() == []


@pytest.mark.parametrize(
    ("error", "timeout"), [(InputError("no"), 60), (ClusterError(Cause.INVALID, "no"), 60), (TransientError("no"), 0)]
)
def test_a_final_error_or_the_timeout_ends_the_retries(error, timeout):
    step, calls = failing_with(error)
    with pytest.raises(type(error)):
        retry(step, timeout=timeout)
    assert len(calls) == 1


def test_a_step_is_told_how_many_conflicts_it_has_met():
    step, calls = failing_with(CONFLICT, CONFLICT)
    assert retry_on_conflict(step, retries=2) == "done"
    assert calls == [(0,), (1,), (2,)]


@pytest.mark.parametrize(("errors", "attempts"), [([CONFLICT] * 3, 3), ([ClusterError(Cause.UNAVAILABLE, "no")], 1)])
def test_the_last_conflict_or_any_other_error_is_raised(errors, attempts):
    step, calls = failing_with(*errors)
    with pytest.raises(ClusterError):
        retry_on_conflict(step, retries=2)
    assert len(calls) == attempts


def test_the_caller_may_say_what_counts_as_a_conflict():
    step, _calls = failing_with(KeyError())
    assert retry_on_conflict(step, when=lambda error: isinstance(error, KeyError)) == "done"
