"""What a result says of the fields that change, and of the cluster."""

from support.objects import config_map


def test_an_update_lists_its_changes_and_names_the_cluster(engine):
    engine.apply({**config_map("a"), "data": {"key": "1", "gone": "1"}})
    for check in (True, False):
        result = engine.apply({**config_map("a"), "data": {"key": "2", "new": "1"}}, check=check)
        assert result["objects"][0]["changes"] == [
            {"path": "/data/key", "before": "1", "after": "2"},
            {"path": "/data/gone", "before": "1", "after": None},
            {"path": "/data/new", "before": None, "after": "1"},
        ]
        assert result["cluster"]["server"].startswith("https://127.")
        assert result["cluster"]["context"]
