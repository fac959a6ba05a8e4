"""Where an object names images, and the option `images`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..common.objects import Json, built_in_kind_of
from ..common.trees import value_at, walk
from .references import Reference, parse_reference

CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")


class Text(NamedTuple):
    """One string in an object. `holder[path[-1]]` is where it is kept."""

    path: tuple[Any, ...]
    holder: Any
    value: str

    @property
    def is_pulled(self) -> bool:
        """Whether it is the image of a container or of a volume, in a pod template at any depth."""
        path = self.path
        is_container = len(path) > 2 and path[-1] == "image" and path[-3] in CONTAINER_LISTS
        return is_container or (path[-2:] == ("image", "reference") and path[-4:-3] == ("volumes",))

    def replace_with(self, reference: Reference) -> None:
        self.holder[self.path[-1]] = str(reference)


def texts_in(body: Json) -> Iterator[Text]:
    return (Text(at, value_at(body, at[:-1]), value) for at, value in walk(body) if isinstance(value, str))


def images_in(body: Json) -> Iterator[tuple[Text, Reference | None]]:
    """Those of pod templates, and each `image` in a custom resource's spec, from which operators make containers."""
    kind = built_in_kind_of(body)
    for text in texts_in(body) if kind != "CustomResourceDefinition" else ():
        # Istio's injector fills this in, but only if it is exactly so.
        if text.value == "auto":
            continue
        if text.is_pulled or (not kind and (text.path[0], text.path[-1]) == ("spec", "image")):
            yield text, parse_reference(text.value)


def set_images(bodies: Sequence[Json], entries: Sequence[Json]) -> list[int]:
    """In place, entry after entry. Returns the indexes of those that matched nothing."""
    unused = dict.fromkeys(range(len(entries)))
    names = [Reference(entry["name"]).full_name for entry in entries]
    for text, reference in (found for body in bodies for found in images_in(body)):
        for index, entry in enumerate(entries):
            if reference and reference.full_name == names[index]:
                version = (entry["new_tag"] or "", entry["digest"] or "")
                reference = Reference(
                    entry["new_name"] or reference.name, *(version if any(version) else reference[1:])
                )
                text.replace_with(reference)
                unused.pop(index, None)
    return list(unused)
