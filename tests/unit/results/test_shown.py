"""Which values and which words of an error may stand in a plan."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.causes import summary_of_message, without_values
from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import Identity
from ansible_collections.slipway.k8s.plugins.module_utils.results.masking import Masker
from ansible_collections.slipway.k8s.plugins.module_utils.results.report import entry_from
from ansible_collections.slipway.k8s.plugins.module_utils.results.shown import HIDDEN, shown_value

RBAC = "rbac.authorization.k8s.io"


@pytest.mark.parametrize(
    ("group", "kind", "path", "value", "is_shown"),
    [
        ("", "Pod", "spec/containers/0/image", "app:1", True),
        ("", "Pod", "spec/containers/0/resources/limits/cpu", "1", True),
        ("", "Pod", "spec/containers/0/env/0/valueFrom/secretKeyRef/name", "login", True),
        ("", "Pod", "spec/containers/0/env/0/value", "text", False),
        ("", "Pod", "spec/containers/0/args/0", "text", False),
        ("", "Pod", "spec/hostPID", True, True),
        ("", "Pod", "metadata/annotations/version", "text", False),
        ("", "Pod", "spec/containers/0/image", "postgres:17", True),
        ("", "Pod", "metadata/labels/login", "postgres", False),
        ("example.org", "Disk", "spec/image", "https://me:text@example.org/a.img", False),
        ("example.org", "Disk", "spec/pin", 48151623, False),
        ("example.org", "Disk", "spec/size", 4815, True),
        ("", "Service", "spec/selector/app", "web", True),
        ("", "ConfigMap", "data/image", "text", False),
        ("", "Secret", "metadata/labels/team", "a", True),
        ("wrong.example.org", "Secret", "stringData/pin", 1234, False),
        (RBAC, "Role", "rules/0/verbs/0", "get", True),
        ("example.org", "Role", "rules/0/verbs/0", "text", False),
    ],
)
def test_only_listed_fields_show_their_text(group, kind, path, value, is_shown):
    shown = shown_value(Identity(group, kind, "", "a"), tuple(path.split("/")), value, Masker(["postgres", "48151623"]))
    assert shown == (value if is_shown else HIDDEN)


def test_an_added_item_shows_only_its_listed_fields():
    container = {"image": "app:1", "args": ["text"], "ports": [{"containerPort": 80}]}
    shown = shown_value(Identity("", "Pod", "", "a"), ("spec", "containers", 0), container, Masker([]))
    assert shown == {**container, "args": [HIDDEN]}


@pytest.mark.parametrize(
    ("message", "summary"),
    [
        (
            "Pod a/b is not ready after 3s: CrashLoopBackOff: text\n  log: text",
            "Pod a/b: is not ready; CrashLoopBackOff",
        ),
        ("add-on a: web.yaml:3: invalid YAML at column 2: text", "add-on a: web.yaml:3: invalid YAML"),
        (
            "chart a: execution error at (a/templates/b.yaml:1:3): text",
            "chart a: a/templates/b.yaml:1: execution error",
        ),
        ("chart http://example.org/a: text: 404 not found", "chart http://example.org/a: not found"),
        ("https://example.org/a.yaml: HTTP 404 text", "https://example.org/a.yaml: HTTP 404"),
        ("add-on 'a' needs 'b', which is not in the list", "add-on 'a' needs 'b': is not in the list"),
        ("Gave up on Job a/b after 3s: it does not exist", "Gave up on Job a/b: does not exist"),
        ("pre-install hook: Job a/b has failed: text", "pre-install hook: Job a/b: has failed"),
        ("text", "the cause is left out, as its text may show a value"),
    ],
)
def test_a_summary_has_the_place_and_listed_words(message, summary):
    assert summary_of_message(message) == summary


def test_a_path_loses_the_keys_of_its_items():
    path = r'.spec.a[name="x]\"y",port=1].b[="z"].c[0]'
    assert without_values(f"took {path} from helm") == "took .spec.a[...].b[...].c[0] from helm"


def test_what_ansible_masks_is_masked_in_a_reports_contents_and_nowhere_else():
    row = {"status": "planned", "objects": [{"changes": [{"path": "/a", "before": None, "after": ["a"]}]}]}
    result = {"addons": [], "report": {"msg": "", "addons": [row], "diffs": ["+ a"]}}

    entry = entry_from([result], lambda text: text.replace("a", "*"))

    assert entry["diffs"] == ["+ *"]
    assert entry["addons"] == [{**row, "objects": [{"changes": [{"path": "/a", "before": None, "after": ["*"]}]}]}]
