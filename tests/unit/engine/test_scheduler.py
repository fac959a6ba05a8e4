import random
import threading

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.errors import Cause, ClusterError
from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError, TransientError
from ansible_collections.slipway.k8s.plugins.module_utils.engine.scheduler import Scheduler, Step


def raising(error):
    def run():
        raise error

    return run


@pytest.mark.parametrize("seed", range(10))
def test_in_a_random_graph_each_step_succeeds_once_after_its_needs_or_is_skipped(seed):
    chance, succeeded, steps, doomed = random.Random(seed), [], [], set()

    def add(name, errors):
        def run():
            assert all(need.name in succeeded for need in step.needs)
            if errors:
                raise errors.pop()
            succeeded.append(name)

        needs = chance.sample(steps, min(len(steps), chance.randrange(3)))
        step = Step(name, run, max([chance.randrange(4), *(need.tier for need in needs)]), needs=needs)
        if any(not isinstance(error, TransientError) for error in errors) or any(need.name in doomed for need in needs):
            doomed.add(name)
        steps.append(step)

    for number in range(40):
        add(str(number), list(chance.choices([(), [TransientError("later")], [SlipwayError("never")]], [17, 2, 1])[0]))
    Scheduler(steps, workers=chance.randint(1, 8), retry_timeout=60).run()

    assert sorted(succeeded) == sorted(step.name for step in steps if step.name not in doomed)
    assert {step.name for step in steps if step.error or step.blocker} == doomed


def test_steps_of_one_tier_run_at_the_same_time():
    barrier = threading.Barrier(4, timeout=60)
    steps = [Step(str(number), barrier.wait) for number in range(4)]
    Scheduler(steps, workers=4, retry_timeout=0).run()
    assert [step.error for step in steps] == [None] * 4


def test_a_silent_server_is_not_tried_for_every_step():
    steps = [Step(str(number), raising(ClusterError(Cause.NO_REPLY, "timed out"))) for number in range(100)]
    Scheduler(steps, workers=1, retry_timeout=0).run()
    assert all(str(step.error) == "timed out" for step in steps)
    assert sum(step.attempts for step in steps) == 8


def test_a_bug_in_a_step_is_not_swallowed():
    with pytest.raises(ZeroDivisionError):
        Scheduler([Step("bug", lambda: 1 / 0)], workers=2, retry_timeout=60).run()
