import pytest

from sandbox import STATE_ANNOTATION, eventually
from support.engine import in_background


@pytest.fixture
def begin(engine, proxy):
    """Start a wait, and return once it has looked, found its goal unmet and begun to watch."""

    def start(**options):
        proxy.clear()
        waiting = in_background(engine.wait, **options)
        eventually(lambda: waiting.done() or any(each.is_watch and each.status for each in proxy.requests))
        assert not waiting.done(), waiting.result()
        return waiting

    return start


@pytest.fixture
def turn(api, namespace):
    """Tell the simulated node what to report for a pod."""

    def set_state(name, state):
        api.patch("v1", "Pod", name, namespace, {"metadata": {"annotations": {STATE_ANNOTATION: state}}})

    return set_state
