"""Input that is valid YAML, but cannot mean what its author wanted."""

import pytest

from support.engine import actions
from support.helm import write_chart
from support.objects import config_map, deployment, encoded, manifest, secret

LOGIN = """
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: {{ .Values.login.password | quote }} }
"""


@pytest.fixture
def chart(tmp_path):
    files = {"templates/login.yaml": LOGIN, "values.yaml": "login: {password: default}\n\xa0note: its own business\n"}
    write_chart(tmp_path / "chart", files)
    return str(tmp_path / "chart")


@pytest.mark.parametrize("check", [True, False])
def test_a_kind_that_is_not_stored_fails_at_once(engine, check):
    review = manifest("authorization.k8s.io/v1", "SubjectAccessReview", "may-i", spec={"user": "ada"})
    result = engine.apply(review, config_map("a"), retry_timeout=3600, check=check, fails=True)
    assert "a SubjectAccessReview cannot be applied" in result["msg"]
    assert actions(result) == {"may-i": "failed", "a": "created"}


def test_a_misspelt_ignored_path_stops_the_run(engine, proxy):
    rules = [{"kind": "Secret", "paths": ["/data/pasword"]}]
    result = engine.apply(secret("login", {"password": "hunter22"}), ignore_fields=rules, fails=True)
    assert "did you mean /data/password of Secret login?" in result["msg"]
    assert proxy.requests == []


@pytest.mark.parametrize("helm", [4], indirect=True)
def test_ignored_paths_are_checked_against_a_chart(app, helm, chart, proxy):
    result = app.apply(helm={"chart": chart}, ignore_fields=[{"paths": ["/stringData/pasword"]}], fails=True)
    assert "did you mean /stringData/password of Secret login?" in result["msg"]
    assert proxy.writes() == []
    app.apply(helm={"chart": chart}, ignore_fields=[{"paths": ["/stringData/password", "/spec/replicas"]}])


@pytest.mark.parametrize("helm", [4], indirect=True)
def test_values_that_are_indented_with_no_break_spaces_are_refused(app, helm, chart, proxy, tmp_path):
    values = tmp_path / "values.yaml"
    values.write_text("login:\n\xa0\xa0password: mine\n", encoding="utf-8")
    assert f"{values}:2: " in app.apply(helm={"chart": chart, "values_files": [str(values)]}, fails=True)["msg"]
    inline = {"login": None, "\xa0\xa0password": "mine"}
    assert "no-break space" in app.apply(helm={"chart": chart, "values": inline}, fails=True)["msg"]
    assert proxy.writes() == []


@pytest.mark.parametrize("path", ["/data/*", "/stringData/*", "/*/password"])
def test_a_star_ignores_the_keys_of_a_mapping_and_they_restart_nothing(engine, live, path):
    web = deployment("web", replicas=0, container={"envFrom": [{"secretRef": {"name": "login"}}]})
    engine = engine.but(restart_on_change=True, ignore_fields=[{"kind": "Secret", "paths": [path]}])
    engine.apply(secret("login", {"password": "first"}), web)
    assert not engine.apply(secret("login", {"password": "second"}), web)["changed"]
    assert live(secret("login", {}))["data"] == {"password": encoded("first")}


def test_a_star_for_annotations_does_not_stop_restarts(engine):
    web = deployment("web", replicas=0, container={"envFrom": [{"configMapRef": {"name": "a"}}]})
    engine = engine.but(restart_on_change=True, ignore_fields=[{"paths": ["/spec/template/metadata/annotations/*"]}])
    engine.apply(config_map("a", {"key": "1"}), web)
    assert actions(engine.apply(config_map("a", {"key": "2"}), web)) == {"a": "updated", "web": "updated"}
