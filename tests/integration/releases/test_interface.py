"""All that a playbook could rely on in a release is still there: options, defaults, result keys, variables, names."""

import ast

import pytest
import yaml

from support.paths import ROOT
from support.released import RELEASES, install_release

# Each has an upgrade step in the changelog.
BROKEN = {"role bootstrap main bootstrap_approved defaults to ''"}


def documents(path, *names):
    assignments = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Assign))
    texts = (node.value.value for node in assignments if getattr(node.targets[0], "id", "") in names)
    return [yaml.safe_load(text) or {} for text in texts]


def promises_of_options(place, options):
    for name, option in (options or {}).items():
        yield f"{place} has {name}"
        yield f"{place} {name} defaults to {option.get('default')!r}"
        yield from [] if option.get("required") else [f"{place} {name} is optional"]
        yield from (f"{place} {name} may be {choice!r}" for choice in option.get("choices", ()))
        yield from (f"{place} has {alias}" for alias in option.get("aliases", ()))
        for key in ("suboptions", "options", "contains"):
            yield from promises_of_options(f"{place} {name}", option.get(key))


def promises(collection):
    plugins = collection / "plugins"
    for path in (*plugins.glob("modules/*.py"), *plugins.glob("lookup/*.py")):
        place = f"{path.parent.name} {path.stem}"
        [documentation] = documents(path, "DOCUMENTATION")
        options = {}
        for reference in documentation.get("extends_documentation_fragment", ()):
            if reference.startswith("slipway.k8s."):
                name, _dot, part = reference.removeprefix("slipway.k8s.").partition(".")
                [fragment] = documents(plugins / "doc_fragments" / f"{name}.py", part.upper() or "DOCUMENTATION")
                options |= fragment.get("options", {})
        for name, own in documentation.get("options", {}).items():
            options[name] = {**options.get(name, {}), **own}
        yield from promises_of_options(place, options)
        for returned in documents(path, "RETURN"):
            yield from promises_of_options(f"the result of {place}", returned)
    for path in collection.glob("roles/*/meta/argument_specs.yml"):
        for entry, spec in yaml.safe_load(path.read_text())["argument_specs"].items():
            yield from promises_of_options(f"role {path.parents[1].name} {entry}", spec.get("options"))
    yield from (f"playbook {path.stem}" for path in collection.glob("playbooks/*.yml"))


@pytest.mark.parametrize("version", RELEASES)
def test_nothing_that_a_release_offered_is_gone_or_has_another_default(version, tmp_path):
    promised = set(promises(install_release(version, tmp_path)))
    assert {"modules apply prune defaults to False", "playbook bootstrap"} <= promised
    assert sorted(promised - BROKEN - set(promises(ROOT))) == []
