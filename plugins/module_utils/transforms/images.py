"""Find the images that objects name, and rewrite them as the options `images` and `registries` say."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..common.objects import Json, built_in_kind_of
from ..common.trees import pointer, value_at, walk
from .references import Reference, canonical_prefix, is_under, parse_reference

CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")


class Text(NamedTuple):
    """One string in an object. `holder[path[-1]]` is where it is kept."""

    path: tuple[Any, ...]
    holder: Any
    value: str

    @property
    def is_pulled(self) -> bool:
        """Return whether this is the image of a container or of a volume, in a pod template at any depth."""
        path = self.path
        is_container = len(path) > 2 and path[-1] == "image" and path[-3] in CONTAINER_LISTS
        return is_container or (path[-2:] == ("image", "reference") and path[-4:-3] == ("volumes",))

    def replace_with(self, reference: Reference) -> None:
        self.holder[self.path[-1]] = str(reference)


def texts_in(body: Json) -> Iterator[Text]:
    return (Text(at, value_at(body, at[:-1]), value) for at, value in walk(body) if isinstance(value, str))


def images_in(body: Json) -> Iterator[tuple[Text, Reference | None]]:
    """Yield the images of pod templates, and each `image` in a custom resource's spec, which an operator may run."""
    kind = built_in_kind_of(body)
    if kind == "CustomResourceDefinition":
        return
    for text in texts_in(body):
        # Istio's injector fills this in, but only if it is exactly so.
        if text.value == "auto":
            continue
        if text.is_pulled or (not kind and (text.path[0], text.path[-1]) == ("spec", "image")):
            yield text, parse_reference(text.value)


def set_images(bodies: Sequence[Json], entries: Sequence[Json]) -> list[int]:
    """Apply the entries of `images` in order and in place. Return the indexes of those that matched nothing."""
    unused = dict.fromkeys(range(len(entries)))
    names = [Reference(entry["name"]).full_name for entry in entries]
    for text, reference in (found for body in bodies for found in images_in(body)):
        for index, entry in enumerate(entries):
            if reference and reference.full_name == names[index]:
                reference = reference._replace(name=entry["new_name"] or reference.name)
                if entry["new_tag"] or entry["digest"]:
                    reference = reference._replace(tag=entry["new_tag"] or "", digest=entry["digest"] or "")
                text.replace_with(reference)
                unused.pop(index, None)
    return list(unused)


class Mirrors:
    """The option `registries`, which maps registry prefixes to their mirrors."""

    def __init__(self, registries: Mapping[str, str]) -> None:
        given = {canonical_prefix(prefix): canonical_prefix(mirror) for prefix, mirror in registries.items()}
        # A mirror stands for itself, so that a name is never rewritten twice.
        self._targets = {**{mirror: mirror for mirror in given.values()}, **given}
        hosts = "|".join(sorted({re.escape(prefix.partition("/")[0]) for prefix in given}))
        # Not the end of a longer host name, nor a part of a path.
        self._mention = re.compile(rf"(?:(?<=//)|(?<![\w./-]))(?:index\.)?(?:{hosts})(?![\w-]|\.\w)(?:/[-\w./]*)?")

    def rewrite(self, body: Json) -> list[str]:
        """Point an object's images at the mirrors, in place. Return the fields that may still name the original."""
        places = []
        for text, reference in images_in(body):
            mirrored = self.mirrored_name(reference.full_name) if reference else ""
            # Outside a container, a short name may as well be a machine's image.
            if reference and mirrored and (text.is_pulled or reference.names_registry):
                text.replace_with(reference._replace(name=mirrored))
            elif mirrored or (text.is_pulled and text.value and not reference):
                places.append(pointer(*text.path))
        return list(dict.fromkeys([*places, *self._mentions(body)]))

    def mirrored_name(self, name: str) -> str:
        """Return an image's name in its mirror, by the longest prefix, or "" if no mirror applies."""
        prefix = max((each for each in self._targets if is_under(name, each)), key=len, default="")
        if not prefix or self._targets[prefix] == prefix:
            return ""
        return self._targets[prefix] + name[len(prefix) :]

    def _mentions(self, body: Json) -> Iterator[str]:
        """Yield the pointer to each string that mentions a mirrored registry."""
        kind = built_in_kind_of(body)
        for path, _holder, value in texts_in(body):
            if kind == "Secret" and path[0] == "data":
                value = base64.b64decode(value).decode("utf-8", "replace")
            if kind == "CustomResourceDefinition" and path[-1] == "description":
                continue
            if any(self.mirrored_name(canonical_prefix(each)) for each in self._mention.findall(value)):
                yield pointer(*path)
