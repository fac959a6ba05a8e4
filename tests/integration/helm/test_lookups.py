"""What `lookup` finds, and how many requests that takes."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.inputs.helm import relay
from sandbox import Respond
from support.helm import render, write_chart
from support.objects import config_map, manifest, secret, unique

NAMES = ["missing", "missing-too", "a", "missing", "z", "missing-also"]


@pytest.fixture
def found(helm, engine, proxy, tmp_path):
    def found(api_version, kind, names):
        lookups = (
            f'{{{{ dig "metadata" "name" "" (lookup "{api_version}" "{kind}" .Release.Namespace "{name}") }}}}'
            for name in names
        )
        chart = write_chart(tmp_path / "shop", {"templates/NOTES.txt": " ".join(lookups)})
        proxy.clear()
        return render(engine, {"chart": chart}).notes.split()

    return found


def asked(proxy, plural):
    """The name in each request, or "" for a list."""
    return [each.path.partition(f"/{plural}")[2][1:] for each in proxy.requests if f"/{plural}" in each.path]


def test_after_one_missing_object_a_list_answers_for_the_others(found, engine, proxy):
    engine.apply(config_map("a"), config_map("z"))
    assert found("v1", "ConfigMap", NAMES) == ["a", "z"]
    assert asked(proxy, "configmaps") == ["missing", "", "a", "z"]


def test_objects_that_all_exist_cost_no_list(found, engine, proxy):
    engine.apply(config_map("a"), config_map("z"))
    assert found("v1", "ConfigMap", ["a", "z", "a"]) == ["a", "z", "a"]
    assert asked(proxy, "configmaps") == ["a", "z"]


def test_each_secret_is_asked_for_by_name(found, engine, proxy):
    engine.apply(secret("a", {}), secret("z", {}))
    assert found("v1", "Secret", NAMES) == ["a", "z"]
    assert asked(proxy, "secrets") == list(dict.fromkeys(NAMES))


def test_a_name_that_a_url_escapes_is_found(found, engine):
    name = f"{unique()}:a b"
    engine.apply(manifest("rbac.authorization.k8s.io/v1", "Role", name))
    assert " ".join(found("rbac.authorization.k8s.io/v1", "Role", ["missing", name])) == name


@pytest.mark.parametrize("list_is", ["forbidden", "longer than a page"])
def test_without_the_whole_list_each_object_is_asked_for(found, engine, proxy, monkeypatch, list_is):
    engine.apply(config_map("a"), config_map("z"))
    if list_is == "forbidden":
        proxy.intercept(lambda request: Respond(403) if request.path.endswith("/configmaps") else None)
    else:
        monkeypatch.setattr(relay, "PAGE_SIZE", 1)
    assert found("v1", "ConfigMap", NAMES) == ["a", "z"]
    assert asked(proxy, "configmaps") == ["missing", "", "missing-too", "a", "z", "missing-also"]
