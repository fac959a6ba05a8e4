"""A mistake near a Secret's value is reported with its place and cause, and without the value."""

import pytest

HEAD = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:"
TEMPLATES = {
    "block": ("\n  k: abc{%hunter2xyz\n", ":6: cannot be rendered"),
    "print": ("\n  k: abc{{hunter2 hunter2xyz\n", ":6: cannot be rendered"),
    "name": ("\n  k: abc{{hunter2xyz}}\n", "is undefined"),
    "filter": ("\n  k: {{ password | to_datetime }}\n", "failed with ValueError"),
    "unquoted": ("\n  k: {{ password | human_to_bytes }}\n", "failed with"),
    "undefined": ("\n  k: {{ db_password }}\n", "'db_password' is undefined"),
    "no-space": (" {k:hunter2xyz}\n", "is a space missing after a colon?"),
}


@pytest.mark.versions
def test_no_error_shows_a_value(playbook, apply, cluster):
    keywords = {"ignore_errors": True}
    tasks = [
        apply(name, keywords, template=str(playbook.write(f"{name}.j2", HEAD + text)))
        for name, (text, _cause) in TEMPLATES.items()
    ]
    playbook.write("k/kustomization.yaml", {"secretGenerator": [{"name": "a", "files": ["password=hunter2xyz"]}]})
    playbook.write("p/kustomization.yaml", {"resources": ["a.yaml"], "patches": [{"path": "broken-patch.yaml"}]})
    playbook.write("p/a.yaml", HEAD + " {}\n")
    playbook.write("p/broken-patch.yaml", HEAD + " [hunter2xyz\n")
    tasks += [apply("files", keywords, kustomize="k"), apply("patch", keywords, kustomize="p")]
    playbook.write("secret.yml", {"password": "hunter2xyz"})

    outcome = playbook.run(
        tasks, "-e", "@secret.yml", environment={"PATH": f"{cluster.bin}:{playbook.environment['PATH']}"}
    )

    assert "hunter2" not in outcome.output
    causes = {name: cause for name, (_text, cause) in TEMPLATES.items()} | {
        "files": "under `files`",
        "patch": "broken-patch.yaml",
    }
    for name, cause in causes.items():
        assert cause in outcome.named(name)["msg"]
