"""The scripts of `copy` with this machine's sh and GNU tools, as most images have them. Pods in tests have busybox."""

import contextlib
import os
import shutil
import subprocess

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.options.pods import mode_of
from ansible_collections.slipway.k8s.plugins.module_utils.pods.copy import Copy
from ansible_collections.slipway.k8s.plugins.module_utils.pods.tree import (
    DIRECTORY,
    FILE,
    LINK,
    Entry,
    copyable_entries,
)


def copy_to(dest, path=os.defpath):
    def shell(argv, source, sink):
        command, data = [shutil.which("sh"), "-c", argv[0], "copy", *argv[1:]], b"".join(source() if source else ())
        done = subprocess.run(command, input=data, env={"PATH": str(path)}, capture_output=True, check=False)
        if done.returncode:
            raise SlipwayError(done.stderr.decode())
        return sink([done.stdout])

    return Copy(shell, str(dest), None, check=False, warn=pytest.fail)


def test_a_directory_goes_there_and_back(tmp_path):
    for name in ("-a b", "back\\slash", " é ", os.fsdecode(b"\xff"), "x" * 200):
        (tmp_path / "source" / name).mkdir(parents=True)
        (tmp_path / "source" / name / name).write_bytes(os.fsencode(name))
    (tmp_path / "source" / "link").symlink_to("-a b")

    there = [copy_to(tmp_path / "pod").to_pod(f"{tmp_path}/source/", {}).changed for _each in range(2)]
    back = [copy_to(tmp_path / "back").from_pod(f"{tmp_path}/pod/").changed for _each in range(2)]

    assert there == back == [True, False]
    subprocess.run(["diff", "--recursive", "--no-dereference", tmp_path / "source", tmp_path / "back"], check=True)


def test_a_missing_tar_is_named(tmp_path):
    with pytest.raises(SlipwayError, match="the image has no tar"):
        copy_to(tmp_path / "file", path=tmp_path).content_to_pod(b"")


@pytest.mark.parametrize("name", ["../x", "/x", "link/x", "missing/x", "a/../../x"])
def test_a_listing_names_nothing_outside(name):
    tree = {".": Entry(DIRECTORY), "a": Entry(DIRECTORY), "link": Entry(LINK, content="a"), name: Entry(FILE)}
    with pytest.raises(SlipwayError, match="not inside"):
        copyable_entries(tree, "src", pytest.fail)


@pytest.mark.parametrize(
    ("ending", "is_whole"),
    [
        ("echo 'tar: ./log: file changed as we read it' >&2; exit 1", True),
        ("echo 'tar: ./log: File shrank by 3 bytes; padding with zeros' >&2; exit 1", False),
        ("exit 137", False),
    ],
)
def test_a_file_may_grow_but_is_never_padded(tmp_path, ending, is_whole):
    for name in ("bin", "pod"):
        (tmp_path / name).mkdir()
    (tmp_path / "pod" / "log").write_text("line")
    (tmp_path / "bin" / "tar").write_text(f'#!/bin/sh\n{shutil.which("tar")} "$@"; {ending}')
    (tmp_path / "bin" / "tar").chmod(0o755)
    warnings = []
    copy = copy_to(tmp_path / "back", f"{tmp_path}/bin:{os.defpath}")._replace(warn=warnings.append)
    with contextlib.nullcontext() if is_whole else pytest.raises(SlipwayError, match=r"shrank|stopped"):
        copy.from_pod(f"{tmp_path}/pod/")
    assert (tmp_path / "back" / "log").exists() == bool(warnings) == is_whole


@pytest.mark.parametrize("mode", [400, 404, 440, 444, 500, 511, 600, 644, 755, True])
def test_a_number_that_may_lack_its_leading_zero_is_no_mode(mode):
    with pytest.raises(SlipwayError, match="in quotes"):
        mode_of(mode)


@pytest.mark.parametrize("mode", [0o400, 0o440, 0o444, 0o555, 0o600, 0o640, 0o644, 0o660, 0o664, 0o700, 0o755, 0o770])
def test_a_usual_mode_needs_no_quotes(mode):
    assert mode_of(mode) == mode_of(f"{mode:o}") == mode
