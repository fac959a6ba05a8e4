"""Plan add-ons, and write the report that approves the plan."""

from ansible_collections.slipway.k8s.plugins.module_utils.results.report import as_json, build_report, entry_from


def approve(engine, path, *addons, **options):
    """The plan's result."""
    result = engine.addons(*addons, check=True, for_approval=True, **options)
    playbook = "teardown" if options.get("state") == "absent" else "bootstrap"
    path.write_text(as_json(build_report(playbook, {"localhost": entry_from([result])}, check_mode=True)))
    return result
