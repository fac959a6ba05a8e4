"""The option `registries`."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping

from ..common.objects import Json, built_in_kind_of
from ..common.trees import pointer
from .images import images_in, texts_in
from .references import canonical_prefix, is_under


class Mirrors:
    def __init__(self, registries: Mapping[str, str]) -> None:
        given = {canonical_prefix(prefix): canonical_prefix(mirror) for prefix, mirror in registries.items()}
        # A mirror stands for itself, so that a name is never moved twice.
        self._targets = {**{mirror: mirror for mirror in given.values()}, **given}
        hosts = "|".join(sorted({re.escape(prefix.partition("/")[0]) for prefix in given}))
        # Not the end of a longer host name, nor a part of a path.
        self._mention = re.compile(rf"(?:(?<=//)|(?<![\w./-]))(?:index\.)?(?:{hosts})(?![\w-]|\.\w)(?:/[-\w./]*)?")

    def rewrite(self, body: Json) -> list[str]:
        """In place. Returns the places that may still lead to a mirrored registry."""
        places = []
        for text, reference in images_in(body):
            moved = self.moved(reference.full_name) if reference else ""
            # Outside a container, a short name may as well be a machine's image.
            if reference and moved and (text.is_pulled or reference.names_registry):
                text.replace_with(reference._replace(name=moved))
            elif moved or (text.is_pulled and text.value and not reference):
                places.append(pointer(*text.path))
        return list(dict.fromkeys([*places, *self._mentions(body)]))

    def moved(self, name: str) -> str:
        prefix = max((each for each in self._targets if is_under(name, each)), key=len, default="")
        return self._targets[prefix] + name[len(prefix) :] if prefix and self._targets[prefix] != prefix else ""

    def _mentions(self, body: Json) -> Iterator[str]:
        kind = built_in_kind_of(body)
        for path, _holder, value in texts_in(body):
            if kind == "Secret" and path[0] == "data":
                value = base64.b64decode(value).decode("utf-8", "replace")
            is_prose = kind == "CustomResourceDefinition" and path[-1] == "description"
            if not is_prose and any(self.moved(canonical_prefix(each)) for each in self._mention.findall(value)):
                yield pointer(*path)
