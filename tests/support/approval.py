"""Plan add-ons, and write the report that approves the plan."""

from ansible_collections.slipway.k8s.plugins.module_utils.results.report import (
    as_json,
    entry_from,
    json_part,
    report_head,
)


def approve(engine, path, *addons, **options):
    """The plan's result."""
    result = engine.addons(*addons, check=True, for_approval=True, **options)
    playbook = "teardown" if options.get("state") == "absent" else "bootstrap"
    head = report_head(playbook, check_mode=True)
    path.write_text(as_json(head, [json_part(head, {"host": "localhost", **entry_from([result])})]))
    return result
