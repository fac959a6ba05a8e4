"""What a run concludes from the records and from the clock."""

from sandbox import eventually
from support.engine import actions
from support.objects import config_map, job, manifest


def test_one_unreadable_record_does_not_discard_the_evidence_of_the_others(app, api, namespace, live):
    api.apply(config_map("shared", {"key": "theirs"}, namespace=namespace), manager="someone")
    ours = config_map("shared", {"key": "ours"})
    app.apply(ours, bundle="a")
    future = {"namespace": namespace, "labels": {"slipway.k8s/bundle": "future"}, "data": {"format": "2"}}
    api.create(manifest("v1", "ConfigMap", "slipway-bundle-future", **future))
    try:
        app.apply(ours, bundle="b")
    finally:
        api.delete("v1", "ConfigMap", "slipway-bundle-future", namespace)

    for bundle in "ab":
        assert actions(app.apply(bundle=bundle, state="absent")) == {"shared": "kept"}
    assert live(ours)


def test_an_object_that_only_an_unreadable_record_knows_is_not_taken_for_ours(app, api, namespace, live, edit):
    api.apply(config_map("shared", {"key": "theirs"}, namespace=namespace), manager="someone")
    ours, record = config_map("shared", {"key": "ours"}), config_map("slipway-bundle-a")
    app.apply(ours, bundle="a")
    edit(record, {"data": {"format": "2"}})
    try:
        app.apply(ours, bundle="b")
    finally:
        edit(record, {"data": {"format": "1"}})

    for bundle in "ab":
        app.apply(bundle=bundle, state="absent")
    assert live(ours)


def test_a_job_that_went_before_its_ttl_could_remove_it_runs_again(app, api, namespace, live):
    migration = job("migrate", "unready", ttlSecondsAfterFinished=3600)
    app.apply(migration)
    assert not app.apply(migration)["changed"]
    api.delete("batch/v1", "Job", "migrate", namespace)
    eventually(lambda: live(migration) is None)

    assert actions(app.apply(migration)) == {"migrate": "created"}


def test_a_job_that_its_ttl_removed_unseen_does_not_run_again(app, live):
    migration = job("migrate", ttlSecondsAfterFinished=3)
    app.apply(migration)
    eventually(lambda: live(migration) is None)

    assert not app.apply(migration)["changed"]
