"""Build the files of the playbook `render`. They are the same for the same input, and hold no secret."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from ..common.errors import InputError
from ..common.objects import Json
from ..common.text import one_line
from ..transforms.image_list import Image
from ..transforms.references import parse_reference
from .diff import as_yaml
from .masking import Masker, with_values_hidden

HEADER = "# Written by slipway.k8s.render. Values of Secrets, and those that differ in each render, are masked.\n"
_GENERATED = "(generated)"


def without_generated(first: Any, second: Any) -> Any:
    """Return a render with a placeholder wherever a second render differs from it."""
    if isinstance(first, dict) and isinstance(second, dict):
        shared = {key: without_generated(item, second[key]) for key, item in first.items() if key in second}
        return shared if len(shared) == len(first) else {**shared, _GENERATED: _GENERATED}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return list(map(without_generated, first, second))
    if isinstance(first, str) and isinstance(second, str) and 0 < first.count("\n") == second.count("\n"):
        return "\n".join(map(without_generated, first.split("\n"), second.split("\n")))
    return first if first == second else _GENERATED


def manifest_file(bodies: Sequence[Json], masker: Masker, remarks: Sequence[str]) -> str:
    def shown(body: Json) -> Json:
        if body["kind"] == "Secret":
            body = with_values_hidden(body)
        return body if body["kind"] == "CustomResourceDefinition" else masker.body(body)

    documents = (f"---\n{as_yaml(shown(each))}" for each in bodies)
    return "".join([HEADER, *(f"# {one_line(each, 2000)}\n" for each in remarks), *documents])


def images_file(images: Iterable[Image]) -> str:
    every = sorted(set(images))
    sure = [each for each in every if not each.guessed_at]
    known = {each.upstream for each in sure}
    mirrored = {each.upstream for each in sure if each.mirror}
    lines = [f"{each.upstream} {each.mirror}".strip() for each in sure if each.mirror or each.upstream not in mirrored]
    guesses = {each.upstream: each for each in reversed(every) if each.upstream not in known}
    lines += [f"# {name} may be an image: {one_line(guesses[name].guessed_at)}" for name in sorted(guesses)]
    return "".join(f"{line}\n" for line in lines)


def images_in_file(text: str) -> list[Image]:
    """Read what `images_file` has written."""
    guesses = re.findall(r"(?m)^# (\S+) may be an image: (.*)", text)
    sure = re.findall(r"(?m)^([^#\s]\S*) *(\S*)", text)
    return [*(Image(name, mirror) for name, mirror in sure), *(Image(name, "", place) for name, place in guesses)]


def copies_file(images: Iterable[Image]) -> str:
    """List where to copy each image from and to. Tools take a tag or a digest, not both."""
    sources: dict[str, str] = {}
    pairs = {(parse_reference(each.upstream), parse_reference(each.mirror)) for each in images}
    # An image that is known by its tag alone has the first right to that tag.
    for source, target in sorted(((a, b) for a, b in pairs if a and b), key=lambda pair: (pair[0].digest, pair)):
        origin, tagged = str(source._replace(tag="") if source.digest else source), str(target._replace(digest=""))
        is_free = target.tag and sources.get(tagged, origin) == origin
        place = tagged if is_free or not target.digest else str(target._replace(tag=""))
        if sources.setdefault(place, origin) != origin and not target.digest:
            raise InputError(f"`registries` moves both {sources[place]} and {origin} to {place}")
    return "".join(sorted(f"{origin} {place}\n" for place, origin in sources.items()))
