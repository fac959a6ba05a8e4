"""Output of `helm template`, given as plain input."""

from support.engine import actions
from support.objects import config_map


def hook(name, events):
    body = config_map(name)
    body["metadata"]["annotations"] = {"helm.sh/hook": events}
    return body


def test_only_hooks_of_an_install_or_upgrade_are_applied(engine, live):
    idle = [hook("uninstall", "pre-delete"), hook("undo", "Post-Rollback, post-delete"), hook("probe", "test")]
    wanted = [config_map("plain"), hook("migrate", "pre-upgrade"), hook("account", "pre-delete,pre-install")]
    result = engine.apply(*idle, *wanted)
    assert actions(result) == {"plain": "created", "migrate": "created", "account": "created"}
    assert not any(map(live, idle))
    (warning,) = result["warnings"]
    assert all(name in warning for name in ("ConfigMap uninstall (pre-delete)", "undo", "probe"))


def test_a_hook_that_was_applied_before_is_pruned_or_deleted(engine, namespace, live):
    bundled, loose = hook("bundled", "pre-delete"), hook("loose", "test")
    engine.apply(config_map("plain"), config_map("bundled"), bundle=namespace)
    engine.apply(config_map("loose"))
    assert actions(engine.apply(config_map("plain"), bundled, bundle=namespace, prune=True))["bundled"] == "pruned"
    assert actions(engine.apply(loose, state="absent")) == {"loose": "deleted"}
    assert not live(bundled)
    assert not live(loose)
