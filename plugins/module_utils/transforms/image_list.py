"""List the images that manifests need, so that users can copy them to a mirror."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..common.objects import Json, built_in_kind_of
from ..common.trees import pointer
from .images import Mirrors, Text, images_in, texts_in
from .references import Reference, parse_reference

_SEPARATORS = re.compile(r"""[\s=,;"'\[\]{}()]+""")


class Image(NamedTuple):
    upstream: str
    # Empty unless `registries` has a mirror for it.
    mirror: str = ""
    # Where it was seen, if it only looks like an image.
    guessed_at: str = ""


def images_of(bodies: Sequence[Json], registries: Mapping[str, str]) -> list[Image]:
    """Return the certain images and then the guessed ones. `registries` must not have been applied to `bodies`."""
    mirrors = Mirrors(registries)
    certain: set[Image] = set()
    guesses: dict[str, Image] = {}
    for body in bodies:
        possible = list(lookalikes(body))
        for text, reference in images_in(body):
            if not reference:
                continue
            is_rewritable = text.is_pulled or reference.names_registry
            if is_rewritable and (mirrored := mirrors.mirrored_name(reference.full_name)):
                certain.add(Image(_in_full(reference), _in_full(reference._replace(name=mirrored))))
            elif is_rewritable or reference.tag or reference.digest:
                certain.add(Image(_in_full(reference)))
            else:
                possible.append((text, reference))
        for text, reference in possible:
            place = f"{body['kind']} {body['metadata']['name']} {pointer(*text.path)}"
            guesses.setdefault(_in_full(reference), Image(_in_full(reference), "", place))
    known = {each.upstream for each in certain}
    return [*sorted(certain), *sorted(each for name, each in guesses.items() if name not in known)]


def _in_full(reference: Reference) -> str:
    """Return the reference with its registry, and with the tag `latest` if it has no tag or digest."""
    default_tag = "" if reference.digest else "latest"
    return str(Reference(reference.full_name, reference.tag or default_tag, reference.digest))


def lookalikes(body: Json) -> Iterator[tuple[Text, Reference]]:
    """Yield the words that look like images in arguments, variables, ConfigMaps and custom resources."""
    kind = built_in_kind_of(body)
    if kind in ("Secret", "CustomResourceDefinition"):
        return
    for text in texts_in(body):
        is_setting = kind == "ConfigMap" and text.path[0] == "data"
        is_custom = not kind and text.path[0] == "spec"
        if is_setting or is_custom or not {"args", "command", "env"}.isdisjoint(text.path):
            for word in _SEPARATORS.split(text.value):
                reference = parse_reference(word) if "/" in word and ":" in word else None
                if reference and (reference.tag or reference.digest):
                    yield text, reference
