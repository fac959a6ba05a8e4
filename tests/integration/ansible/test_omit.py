"""`omit` leaves a key or list item out, on every ansible-core."""

import pytest

from support.objects import config_map

pytestmark = pytest.mark.versions

OMIT = "{{ not_set | default(omit) }}"
HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ name }}\n"
TEMPLATE = """\
  finalizers:
    - OMIT
data:
  kept: "{{ 'yes' if (not_set | default(omit)) == omit else 'no' }}"
  bare: OMIT
  quoted: "OMIT"
  indirect: {{ indirect }}
  inner: {{ nested.gone | default(omit) }}
binaryData: {{ nested | to_json }}
""".replace("OMIT", OMIT)


def test_omit_leaves_out_keys_and_items_and_is_refused_inside_text(playbook, apply, as_module, api, namespace):
    playbook.write("good.j2", HEAD + TEMPLATE)
    playbook.write("bad.j2", HEAD + f"data:\n  text: hunter2-{OMIT}\n  coded: {{{{ omit | b64encode }}}}\n")

    def inline(name):
        body = {**config_map(name), "data": {"kept": "yes", "gone": OMIT}}
        body["metadata"]["finalizers"] = [OMIT]
        return [body, OMIT]

    addon = {"name": namespace, "namespace": namespace, "definition": inline("addon"), "template": ["good.j2", OMIT]}
    tasks = [
        apply("here", {"vars": {"name": "here"}}, template="good.j2", definition=inline("inline")),
        apply("module", {"vars": {"name": "module"}, **as_module}, template="good.j2"),
        {"slipway.k8s.addons": {"addons": [addon]}, "vars": {"name": "rendered"}},
        apply("bad", {"vars": {"name": "bad"}, "ignore_errors": True}, template="bad.j2"),
    ]
    outcome = playbook.run(tasks, vars={"indirect": OMIT, "nested": {"gone": OMIT}})
    for name in ("here", "inline", "module", "addon", "rendered"):
        live = api.get("v1", "ConfigMap", name, namespace)
        assert (live["data"], live.get("binaryData"), live["metadata"].get("finalizers")) == (
            {"kept": "yes"},
            None,
            None,
        )
    message = outcome.named("bad")["msg"]
    assert "data.text: `omit`" in message
    assert "data.coded: `omit`" in message
    assert "hunter2" not in message
    assert not api.get("v1", "ConfigMap", "bad", namespace)
