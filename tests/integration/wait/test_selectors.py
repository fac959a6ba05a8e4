"""The check of label selectors, with the API server as its oracle."""

import random

from ansible_collections.slipway.k8s.plugins.module_utils.options.selectors import selector_faults
from sandbox import ApiError

PIECES = ["app", "a.b/c", "web", "1", "=", "=", "==", "!=", "!", ",", " ", " in (", " notin (", ")", ">", "-", "in"]


def test_no_selector_that_the_server_takes_is_refused_and_no_other_is_waited_on(api, engine, namespace):
    def server_takes(selector):
        try:
            api.list("v1", "Pod", namespace, labelSelector=selector)
        except ApiError:
            return False
        return True

    chance = random.Random(1)
    selectors = sorted({"".join(chance.choices(PIECES, k=chance.randint(2, 6))) for _try in range(1500)})
    refused = [each for each in selectors if any(selector_faults([each], ()))]
    # Blanks alone are valid, and would match everything.
    assert [each for each in refused if each.strip() and server_takes(each)] == []
    passed = sorted(set(selectors) - set(refused))
    assert len(passed) > 50
    for selector in (each for each in passed if not server_takes(each)):
        assert engine.wait(label_selectors=[selector], wait_timeout=3600, fails=True)["msg"].startswith("Cannot wait")


def test_a_misspelt_kind_does_not_pass_for_gone(engine):
    assert "did you mean Deployment" in engine.wait(kind="Deploymnet", name="web", state="absent", fails=True)["msg"]
