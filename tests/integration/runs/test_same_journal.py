"""A check run and the real run after it journal the same operations, and nothing else writes."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.plan.journal import Journal
from support.objects import config_map, deployment, job, secret, service
from support.releases import hook, one_helm, only_if


@pytest.fixture
def journaled(app, proxy, monkeypatch):
    """Makes a check run and then a real one, and gives the operations that both have in common."""
    journal, add = [], Journal.add

    def spy(self, write):
        operation = write.operation
        journal.append((type(operation).__name__, operation.target.identity.name, write.action and write.action.value))
        add(self, write)

    def run(*bodies, **options):
        runs = []
        for check in (True, False):
            proxy.clear()
            journal.clear()
            app.apply(*bodies, check=check, concurrency=1, **options)
            # Only the real run takes a lease in the record.
            runs.append([each for each in journal if not each[1].startswith("slipway-bundle")])
            assert len([each for each in proxy.writes() if each.status < 300]) == (0 if check else len(journal))
        assert runs[0] == runs[1]
        return runs[1]

    monkeypatch.setattr(Journal, "add", spy)
    return run


def test_manifests_a_prune_and_a_teardown(journaled):
    web, frozen = deployment("web", replicas=0), config_map("frozen", immutable=True)
    assert journaled(config_map("a"), frozen, service("s"), web, wait=True) == [
        ("Apply", name, "created") for name in ("a", "frozen", "s", "web")
    ]
    changed = [config_map("a", {"key": "new"}), config_map("frozen", {"key": "new"}, immutable=True), web]
    assert journaled(*changed, recreate=True, wait=True) == [
        ("Apply", "a", "updated"),
        ("Delete", "frozen", "recreated"),
        ("Apply", "frozen", "created"),
        ("Delete", "s", "pruned"),
    ]
    assert journaled(*changed) == []
    assert journaled(state="absent", wait=True) == [("Delete", name, "deleted") for name in ("web", "a", "frozen")]


@one_helm
def test_a_chart_with_hooks(journaled, chart):
    render = "slipway-render-app"
    chart.templates(
        secret("login", {"password": "{{ randAlphaNum 12 }}"}),
        only_if(".Values.old", config_map("old")),
        hook(job("migrate"), "pre-install,pre-upgrade"),
        hook(config_map("note"), "post-install,pre-delete,post-delete", policy="hook-succeeded"),
    )
    note = [("Apply", "note", "created"), ("Delete", "note", "deleted")]

    assert journaled(helm=chart({"old": True})) == [
        ("Create", render, "created"),
        ("Apply", "migrate", "created"),
        ("Apply", "old", "created"),
        ("Apply", "login", "created"),
        *note,
        ("Replace", render, "updated"),
    ]
    assert journaled(helm=chart()) == [
        ("Replace", render, "updated"),
        ("Delete", "migrate", "deleted"),
        ("Apply", "migrate", "created"),
        ("Apply", "login", "updated"),
        ("Replace", render, "updated"),
        ("Delete", "old", "pruned"),
    ]
    assert journaled(state="absent") == [
        *note,
        ("Replace", render, "updated"),
        ("Delete", "login", "deleted"),
        *note,
        ("Delete", render, "deleted"),
    ]
