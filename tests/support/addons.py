"""Small add-ons for tests, and ways to read the result of a rollout."""

from ansible_collections.slipway.k8s.plugins.module_utils.formats.record import NAME_PREFIX

from .objects import config_map, manifest


def addon(name, *objects, **options):
    """By default it holds one ConfigMap of its own name."""
    return {"name": name, "definition": list(objects) or [config_map(name)], **options}


def refused(name):
    """An object that the API server rejects for good."""
    return manifest("v1", "Service", name, spec={"ports": [{"port": 99999}]})


def column(rows, key):
    return {row["name"]: row[key] for row in rows}


def statuses(result):
    return column(result["addons"], "status")


def written(proxy, method):
    """The names of the objects that got this kind of write, in order and without the bundles' records."""
    names = (request.path.rpartition("/")[2] for request in proxy.writes() if request.method == method)
    return [name for name in names if not name.startswith(NAME_PREFIX)]


def object_writes(proxy):
    """All writes except the updates of a bundle's record, in which even a run that changes nothing notes a failure."""
    return [each for each in proxy.writes() if not (each.method == "PUT" and f"/{NAME_PREFIX}" in each.path)]
