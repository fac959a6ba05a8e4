"""Transform loaded manifests before they are planned: `patches`, then `images`, `registries` and `labels`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..common.errors import raise_faults
from ..common.objects import Json, copy_json
from ..manifests.load import Manifest
from .ignored_paths import misspelt_paths
from .images import Mirrors, set_images
from .misspelt_rules import misspelt_rules
from .patches import apply_patches


def transform(
    manifests: Sequence[Manifest],
    options: Json,
    default_namespace: str,
    warn: Callable[[str], None],
    *,
    is_whole: bool = True,
) -> list[Manifest]:
    """Return the transformed manifests, without changing the given ones.

    `is_whole` says that these are all of the task's input. Only then is an entry that matches nothing reported.
    """
    result = apply_patches(manifests, options["patches"] or (), default_namespace, must_match=is_whole)
    is_removal = options["state"] == "absent"
    is_checked = is_whole and not is_removal
    if is_checked:
        patched = [each.body for each in result]
        paths = misspelt_paths(options["ignore_fields"] or (), patched, default_namespace)
        raise_faults([*misspelt_rules(options, patched, default_namespace), *paths])
    # With labels, a manifest that only names an object would pass for an addition to it.
    labels = {} if is_removal else options["labels"]
    if not (options["images"] or options["registries"] or labels):
        return result
    result = [each._replace(body=copy_json(each.body)) for each in result]
    bodies = [each.body for each in result]
    warnings = _rewrite_images(bodies, options)
    if is_checked:
        for warning in warnings:
            warn(warning)
    if labels:
        for body in bodies:
            body["metadata"]["labels"] = {**body["metadata"].get("labels", {}), **labels}
    return result


def _rewrite_images(bodies: Sequence[Json], options: Json) -> list[str]:
    """Apply `images` and `registries` in place, and return warnings about what they could not change."""
    warnings = []
    if options["images"]:
        for index in set_images(bodies, options["images"]):
            name = options["images"][index]["name"]
            warnings.append(f"`images[{index}]` changes nothing: the input has no image {name}")
    if options["registries"]:
        mirrors = Mirrors(options["registries"])
        for body in bodies:
            if places := mirrors.rewrite(body):
                warnings.append(
                    f"{body['kind']} {body['metadata']['name']} may still point to a mirrored registry, which only "
                    f"`patches` can change there: {', '.join(places)}"
                )
    return warnings
