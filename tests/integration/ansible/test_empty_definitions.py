"""A lookup's empty file stops a prune. Its template that renders to nothing does not."""

import pytest

from support.objects import config_map

pytestmark = pytest.mark.versions


def test_an_empty_file_is_told_from_a_template_that_renders_to_nothing(playbook, apply, namespace):
    playbook.write("a.yaml", config_map("a"))
    playbook.write("empty.yaml", "\n")
    playbook.write("off.j2", "{% if false %}\nkind: ConfigMap\n{% endif %}\n")
    bundle = {"bundle": "shop", "bundle_namespace": namespace, "prune": True}
    tasks = [
        apply("both", definition=[config_map("a"), config_map("b")], **bundle),
        apply("file", {"ignore_errors": True}, definition="{{ query('file', 'a.yaml', 'empty.yaml') }}", **bundle),
        apply("template", definition="{{ query('template', 'a.yaml', 'off.j2') }}", **bundle),
    ]
    outcome = playbook.run(tasks)
    assert "definition[1] is empty" in outcome.named("file")["msg"]
    assert "1 pruned" in outcome.named("template")["msg"]
