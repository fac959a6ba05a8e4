from ansible_collections.slipway.k8s.plugins.module_utils.cluster.throttle import Throttle


def limits(throttle, statuses):
    seen = []
    for status in statuses:
        with throttle.slot():
            throttle.observe(status)
        seen.append(throttle.limit)
    return seen


def test_each_429_halves_the_limit_down_to_one():
    assert limits(Throttle(16), [429] * 5) == [8, 4, 2, 1, 1]


def test_answers_win_the_slots_back_up_to_the_ceiling():
    assert limits(Throttle(4), [429, *[200] * 8]) == [2, 2, 2, 3, 3, 3, 4, 4, 4]
