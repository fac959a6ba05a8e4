"""Find the root cause of a failed run, and say it in the words that a report or a bundle's record may hold."""

from __future__ import annotations

from collections.abc import Sequence

from ..cluster.causes import summary_of_error, summary_of_message
from ..cluster.errors import NAMESPACE_GONE
from ..plan.order import apply_tier
from ..plan.outcome import Outcome, Report


def root_cause(reports: Sequence[Report], problem: str) -> str:
    """Summarise the first report that has failed, or else the `problem` of a gate. Return "" if there is neither."""
    report = next((each for each in reports if each.failed), None)
    if report is None:
        return problem and summary_of_message(problem)
    failed = sorted((each for each in report.outcomes if each.error), key=depth_of_cause)
    for each in failed:
        if each.error and str(each.error) not in report.problems:
            return f"{each.identity} ({each.error_source or each.source}): {summary_of_error(each.error)}"
    return summary_of_error(failed[0].error) if failed and failed[0].error else summary_of_message(report.problems[0])


def depth_of_cause(outcome: Outcome) -> tuple[bool, bool, int]:
    """Return a sort key that puts the root cause first. What timed out has often waited for what was refused."""
    cause = getattr(outcome.error, "cause", None)
    concerns_namespace = cause in NAMESPACE_GONE or outcome.identity.built_in_kind == "Namespace"
    return not concerns_namespace, getattr(outcome.error, "transient", False), apply_tier(outcome.identity)
