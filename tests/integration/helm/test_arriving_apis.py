"""A chart gains the objects that it renders for an API once the cluster serves that API."""

import shutil

import pytest

from support.engine import actions
from support.objects import CustomKind, config_map, secret
from support.releases import hook, hooks_of, never_the_same, one_helm, only_if

pytestmark = one_helm


@pytest.fixture
def kind(app, release):
    kind = CustomKind("Monitor")
    has = f'.Capabilities.APIVersions.Has "{kind.api_version}"'
    app.templates(
        *never_the_same(),
        config_map("says", {"key": f"{{{{ {has} }}}}"}),
        config_map("made-{{ randAlpha 8 | lower }}"),
        hook(config_map("hook"), "pre-install,pre-upgrade"),
        only_if(f"and ({has}) (not .Values.off)", kind("monitor")),
    )
    return kind


def changes(result):
    return {name: action for name, action in actions(result).items() if action != "unchanged"}


def test_only_the_new_objects_are_added(engine, release, app, kind, proxy):
    release.apply(helm=app())
    engine.apply(kind.definition, wait=True)

    for check in (True, False):
        result = release.apply(helm=app(), check=check)
        assert (changes(result), hooks_of(result)) == ({"monitor": "created"}, [])

    proxy.clear()
    assert not release.apply(helm=app())["changed"]
    assert proxy.writes() == []


def test_an_api_that_brings_no_object_is_no_change(engine, release, app, kind):
    release.apply(helm=app({"off": True}))
    engine.apply(kind.definition, wait=True)
    assert not release.apply(helm=app({"off": True}))["changed"]


def test_an_object_with_a_generated_value_waits_for_a_refresh(engine, release, app, kind):
    scrape = secret("scrape", {"password": "{{ randAlphaNum 24 }}"})
    app.write("templates/scrape.yaml", only_if(f'.Capabilities.APIVersions.Has "{kind.api_version}"', scrape))
    release.apply(helm=app())
    engine.apply(kind.definition, wait=True)
    result = release.apply(helm=app())
    assert (result["changed"], "Secret scrape with generated values" in result["warnings"][0]) == (False, True)
    assert changes(release.apply(helm=app(refresh=True)))["scrape"] == "created"


def test_a_chart_that_cannot_be_rendered_gives_a_warning(engine, release, app, kind, monkeypatch, tmp_path):
    release.apply(helm=app())
    engine.apply(kind.definition, wait=True)
    with monkeypatch.context() as patched:
        patched.setenv("PATH", str(tmp_path))
        assert shutil.which("helm") is None
        result = release.apply(helm=app())
    assert (result["changed"], "has objects for a new API" in result["warnings"][0]) == (False, True)
    assert changes(release.apply(helm=app())) == {"monitor": "created"}
