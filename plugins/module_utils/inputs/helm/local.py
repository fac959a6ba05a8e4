"""Read the files that the `helm` option names: on the controller, or with `remote_src` on the host."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from ...common.checksums import verified
from ...common.errors import InputError
from ...common.objects import Json
from ...manifests.load import Source
from ...options.helm import ChartOrigin, origin_of
from ..files import expand, find, is_there
from .files import Files, read_chart
from .values import read_mapping


def read_local(
    helm: Json,
    directories: Sequence[str],
    read_file: Callable[[str], bytes],
    warn: Callable[[str], None],
    decrypt_sops: Callable[[Source], Source] = lambda source: source,
) -> Json:
    """Read the local chart, the CA certificate, and the values files that are not templates."""
    paths = _values_paths(helm, directories, are_templates=False)
    files = None
    if origin_of(helm) is ChartOrigin.PATH:
        files = _read_local_chart(helm["chart"], helm["checksum"], directories, read_file)
    split_files: list[str] = []

    def load(path: str) -> Json:
        return read_mapping(decrypt_sops(Source(path, read_file(path))), warn, split_files)

    return {
        "split_files": split_files,
        "files": files,
        "values": {name: list(map(load, own)) for name, own in paths.items()},
        "ca_cert": read_file(find(helm["ca_cert"], directories)) if helm["ca_cert"] else None,
    }


def render_values(
    helm: Json, directories: Sequence[str], render: Callable[[str], bytes], omit: str, warn: Callable[[str], None]
) -> Json:
    """Render and parse the values files that are templates."""
    paths = _values_paths(helm, directories, are_templates=True)
    split_files: list[str] = []

    def load(path: str) -> Json:
        return read_mapping(Source(f"{path} (rendered)", render(path), omit=omit), warn, split_files)

    values = {name: list(map(load, own)) for name, own in paths.items()}
    return {"rendered_values": values, "split_files": split_files}


def _values_paths(helm: Json, directories: Sequence[str], *, are_templates: bool) -> dict[str, list[str]]:
    """Return the files that each path or glob in `values_files` names. An optional one with no file is left out."""
    layers = (each for each in helm["layers"] if "path" in each and each["path"].endswith(".j2") == are_templates)
    return {
        each["path"]: expand(each["path"], directories)
        for each in layers
        if not each["optional"] or is_there(each["path"], directories)
    }


def _read_local_chart(
    name: str, checksum: str | None, directories: Sequence[str], read_file: Callable[[str], bytes]
) -> Files:
    try:
        path = find(name, directories)
    except InputError as error:
        hint = "" if os.path.isabs(name) else ". For a chart in a repository, give that repository's URL as `helm.repo`"
        raise InputError(f"{error}{hint}") from None
    if checksum and os.path.isdir(path):
        raise InputError(f"{path}: is a directory, but `helm.checksum` applies only to an archive")
    return read_chart(path, lambda archive: verified(read_file(archive), checksum, archive))
