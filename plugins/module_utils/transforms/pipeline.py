"""Change the input as the task's options say: `patches`, then `images`, `registries` and `labels`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..common.errors import raise_faults
from ..common.objects import Json, copy_json
from ..manifests.load import Manifest
from .ignored_paths import misspelt_paths
from .images import set_images
from .misspelt_rules import misspelt_rules
from .patches import apply_patches
from .registries import Mirrors


def transform(
    manifests: Sequence[Manifest],
    options: Json,
    default_namespace: str,
    warn: Callable[[str], None],
    *,
    is_whole: bool = True,
) -> list[Manifest]:
    """The given manifests stay as they are. Only in the whole input must each entry match, and are warnings given."""
    result = apply_patches(manifests, options["patches"] or (), default_namespace, must_match=is_whole)
    is_removal = options["state"] == "absent"
    if is_whole and not is_removal:
        patched = [each.body for each in result]
        paths = misspelt_paths(options["ignore_fields"] or (), patched, default_namespace)
        raise_faults([*misspelt_rules(options, patched, default_namespace), *paths])
    # With labels, a manifest that only names an object would pass for an addition to it.
    labels = {} if is_removal else options["labels"]
    if not (options["images"] or options["registries"] or labels):
        return result
    result = [each._replace(body=copy_json(each.body)) for each in result]
    bodies = [each.body for each in result]
    warnings = [
        f"`images[{index}]` changes nothing: the input has no image {options['images'][index]['name']}"
        for index in (set_images(bodies, options["images"]) if options["images"] else ())
    ]
    mirrors = Mirrors(options["registries"]) if options["registries"] else None
    for body in bodies:
        places = mirrors.rewrite(body) if mirrors else ()
        if places:
            warnings.append(
                f"{body['kind']} {body['metadata']['name']} may still point to a mirrored registry, which only "
                f"`patches` can change there: {', '.join(places)}"
            )
        if labels:
            body["metadata"]["labels"] = {**body["metadata"].get("labels", {}), **labels}
    for warning in warnings if is_whole and not is_removal else ():
        warn(warning)
    return result
