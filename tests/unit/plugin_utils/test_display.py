import queue
from types import SimpleNamespace

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from ansible_collections.slipway.k8s.plugins.plugin_utils import display


@pytest.fixture
def shown(monkeypatch):
    lines = queue.Queue()
    monkeypatch.setattr(display, "Display", lambda: SimpleNamespace(display=lambda line, stderr: lines.put(line)))
    return lines


def test_a_task_that_ends_within_the_interval_says_nothing(shown, monkeypatch):
    monkeypatch.setattr(display, "_INTERVAL", 3600)
    feedback = Feedback()
    with feedback.activity("", lambda: "busy"), display.live_progress(feedback, "host"):
        pass
    assert shown.empty()


def test_many_activities_are_cut_to_a_few_lines(shown, monkeypatch):
    monkeypatch.setattr(display, "_INTERVAL", 0.001)
    with display.live_progress(SimpleNamespace(progress=lambda: list("abcdefg")), "host"):
        lines = [shown.get(timeout=60) for _ in range(5)]
    assert [line.partition("s: ")[2] for line in lines] == [*"abcd", "and 3 more"]
