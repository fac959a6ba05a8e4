"""Hiccups at any request, many charts at once, and threads that meet."""

import contextlib
import itertools
import os
import shutil

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.session import Session
from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from ansible_collections.slipway.k8s.plugins.module_utils.common.redaction import redact
from ansible_collections.slipway.k8s.plugins.module_utils.options.info import check_info
from ansible_collections.slipway.k8s.plugins.module_utils.readiness.wait_loop import WaitResult
from sandbox import After, LoseReply, Respond, eventually
from support.engine import actions, in_background
from support.objects import CustomKind, config_map, deployment, job, namespace_object, secret, unique
from support.releases import hook, one_helm

pytestmark = pytest.mark.slow

UNAVAILABLE = Respond(503, "the server is currently unable to handle the request")


@one_helm
def test_every_request_of_a_chart_survives_one_503(app, chart, proxy, live):
    widgets, seen = CustomKind(), set()
    chart.write("crds/widgets.yaml", widgets.definition)
    chart.templates(widgets("w"), config_map("{{ .Values.name }}"), hook(config_map("h"), "pre-install,pre-delete"))

    def first_of_its_kind(request):
        kind = (request.method, request.path, str(request.query))
        if kind not in seen and not request.is_watch:
            seen.add(kind)
            return UNAVAILABLE
        return None

    proxy.intercept(first_of_its_kind)
    for name in ("a", "b"):
        seen.clear()
        app.apply(helm=chart({"name": name}), wait=True)
        assert ("GET", "/version", "{}") in seen
    assert (live(config_map("a")), bool(live(config_map("b")))) == (None, True)
    seen.clear()
    assert actions(app.apply(state="absent", wait=True)) == {"w": "deleted", "b": "deleted", widgets.name: "kept"}


@one_helm
def test_an_outage_that_lasts_says_what_was_asked(app, chart, proxy):
    chart.write("crds/widgets.yaml", CustomKind().definition)
    proxy.fail(UNAVAILABLE, path_contains="/version")
    assert "(while reading the chart's crds/)" in app.apply(helm=chart(), retry_timeout=0, fails=True)["msg"]


@one_helm
def test_many_charts_start_a_bounded_number_of_helms(fleet, chart, tmp_path, monkeypatch):
    log, counting = tmp_path / "log", tmp_path / "bin" / "helm"
    counting.parent.mkdir()
    counting.write_text(
        f'#!/bin/sh\necho 1 >>{log}\n{shutil.which("helm")} "$@"\nresult=$?\necho -1 >>{log}\nexit $result\n'
    )
    counting.chmod(0o755)
    monkeypatch.setenv("PATH", f"{counting.parent}{os.pathsep}{os.environ['PATH']}")
    chart.templates(config_map("{{ .Release.Name }}"))

    fleet.addons(*({"name": f"n{number}", "helm": chart()} for number in range(20)))

    assert 1 < max(itertools.accumulate(map(int, log.read_text().split()))) <= 8


def test_a_secret_may_be_added_while_a_text_is_masked(cluster):
    class Text(str):
        def __contains__(self, value):
            session.secrets |= {f"added-{value}"}
            return super().__contains__(value)

    options = check_info({"kubeconfig": str(cluster.kubeconfig), "kind": "Pod"})
    with contextlib.closing(Session(options, Feedback(), concurrency=1)) as session:
        session.secrets |= {"first-secret", "second-secret"}
        assert redact(Text("it is first-secret"), session.secrets) == "it is ********"


def test_a_fault_of_our_own_still_rolls_back(app, live, monkeypatch):
    app.apply(config_map("a", {"key": "old"}))
    monkeypatch.setattr(WaitResult, "diagnose", lambda *_arguments, **_options: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        app.apply(config_map("a"), deployment("web", "unready"), rollback=True, wait=True, wait_timeout=0)

    assert live(config_map("a"))["data"] == {"key": "old"}


@pytest.mark.slow
def test_bringing_back_one_namespace_may_need_the_record_whose_namespace_is_gone_too(app, proxy, api, live):
    home, other = namespace_object(unique()), namespace_object(unique(), labels={"team": "shop"})
    name, due = other["metadata"]["name"], [True]

    def delete_both(request):
        if not (request.is_write and request.path.endswith("/configmaps/a") and due and due.pop()):
            return None
        for each in (home, other):
            api.delete("v1", "Namespace", each["metadata"]["name"])
        eventually(lambda: not (live(home) or live(other)))
        return After(lambda _request: api.create(namespace_object(name, labels={"their": "label"}), manager="helm"))

    proxy.intercept(delete_both)
    options = {"bundle_namespace": home["metadata"]["name"], "create_namespace": True}
    in_background(app.apply, other, config_map("a", namespace=name), **options).result(timeout=90)

    assert actions(app.apply(state="absent", **options)) == {"a": "deleted", name: "kept"}


@pytest.mark.slow
@one_helm
def test_what_a_terminating_namespace_still_shows_is_not_taken_for_there(app, chart, api, live, proxy):
    home = unique()
    app = app.but(namespace=home, bundle_namespace=home, create_namespace=True)
    login = secret("login", {"password": "{{ randAlphaNum 24 }}"}, namespace=home)
    app.apply(helm=chart.templates(login)())
    before, due = live(login), [True]

    def delete_the_namespace(request):
        # Once the record and the render have been read.
        if request.path.endswith(f"/namespaces/{home}") and due and due.pop():
            api.delete("v1", "Namespace", home)

    proxy.intercept(delete_the_namespace)
    app.apply(helm=chart())

    after = live(login)
    assert after["metadata"]["uid"] != before["metadata"]["uid"]
    assert not app.apply(helm=chart())["changed"]
    assert live(login)["data"] == after["data"]


def test_a_lost_reply_to_any_write_of_the_record_is_not_taken_for_another_run(app, proxy, live):
    for lost in range(3):
        numbers, migration = itertools.count(), job(f"migrate-{lost}", ttlSecondsAfterFinished=0)
        app = app.but(bundle=f"b{lost}", wait=True)

        def lose(request, numbers=numbers, lost=lost):
            return (
                LoseReply()
                if request.is_write and b"slipway-bundle" in request.body and next(numbers) == lost
                else None
            )

        proxy.intercept(lose)
        app.apply(migration)
        eventually(lambda migration=migration: live(migration) is None)
        assert not app.apply(migration)["changed"]
