"""With SLIPWAY_REQUIRE_ALL set, a test that is skipped in any way fails."""

import os

import pytest


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _without_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _without_skip((yield))


def _without_skip(report):
    if report.skipped and os.environ.get("SLIPWAY_REQUIRE_ALL"):
        # pytest does not count a failure that is still marked as expected.
        reason = vars(report).pop("wasxfail") if hasattr(report, "wasxfail") else report.longrepr[2]
        report.outcome, report.longrepr = "failed", f"SLIPWAY_REQUIRE_ALL allows no skip: {reason}"
    return report
