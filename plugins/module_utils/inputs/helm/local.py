"""Read the files that the `helm` option names: on the controller, or with `remote_src` on the host."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial

from ...common.checksums import verified
from ...common.errors import InputError
from ...common.objects import Json
from ...manifests.load import Source
from ...options.helm import ChartOrigin, origin_of
from ..files import find
from .files import Files, read_chart
from .values import read_mapping


def read_local(
    helm: Json, directories: Sequence[str], read_file: Callable[[str], bytes], warn: Callable[[str], None]
) -> Json:
    """Read the local chart, the CA certificate, and the values files that are not templates, each by its name."""
    names = [name for name in helm["values_files"] if not _is_template(name)]
    paths = {name: find(name, directories) for name in names}
    files = None
    if origin_of(helm) is ChartOrigin.PATH:
        files = _read_local_chart(helm["chart"], helm["checksum"], directories, read_file)
    split_files: list[str] = []
    return {
        "split_files": split_files,
        "files": files,
        "values": {
            name: read_mapping(Source(path, read_file(path)), warn, split_files) for name, path in paths.items()
        },
        "ca_cert": read_file(find(helm["ca_cert"], directories)) if helm["ca_cert"] else None,
    }


def render_values(
    helm: Json, directories: Sequence[str], render: Callable[[str], bytes], omit: str, warn: Callable[[str], None]
) -> Json:
    """Render and parse the values files that are templates."""
    paths = {name: find(name, directories) for name in helm["values_files"] if _is_template(name)}
    split_files: list[str] = []
    load = partial(read_mapping, warn=warn, split_files=split_files)
    values = {name: load(Source(f"{path} (rendered)", render(path), omit=omit)) for name, path in paths.items()}
    return {"rendered_values": values, "split_files": split_files}


def _is_template(name: str) -> bool:
    return name.endswith(".j2")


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
