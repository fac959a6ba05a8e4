"""Decrypt a file of manifests or values with the program `sops`, which finds the user's keys by itself.

The file goes in and out through pipes, so its plain text is only ever in memory.
"""

from __future__ import annotations

import re
import shutil
import subprocess
from typing import Any

from ..common.errors import InputError
from ..common.limits import Budget
from ..common.text import one_line
from ..manifests.ciphertext import MARK, is_encrypted, is_for_an_operator
from ..manifests.decode import decode
from ..manifests.parse import parse

# A key service may ask the user to log in or to touch a token.
_TIMEOUT = 300
# sops quotes a value that someone has added to the file in plain text.
_NOT_ENCRYPTED = re.compile("Input string .* does not match sops' data format", re.DOTALL)
# What sops makes of a document that is empty or has only a comment.
_EMPTY_DOCUMENT = re.compile(rb"^\{\}$", re.MULTILINE)


def format_of_encrypted(data: bytes, name: str) -> str | None:
    """Return the format in which SOPS has encrypted the file, or None if it is not to be decrypted.

    A file with a SopsSecret is left as it is. So is one that does not parse, which loading then reports.
    """
    try:
        text = decode(data, name)
    except InputError:
        return None
    if MARK not in text:
        return None
    documents = [each.value for each in parse(text, name=name, budget=Budget(), faults=[])]
    if not any(map(is_encrypted, documents)) or any(map(is_for_an_operator, documents)):
        return None
    if not text.lstrip().startswith("{"):
        return "yaml"
    return "binary" if _is_whole_file(documents[0]) and not name.lower().endswith(".json") else "json"


def decrypt(data: bytes, name: str, file_format: str) -> bytes:
    program = shutil.which("sops")
    if program is None:
        raise InputError(f"{name}: is encrypted with SOPS, and the program sops is not found on the controller's PATH")
    command = [program, "--decrypt", f"--input-type={file_format}", f"--output-type={file_format}", "/dev/stdin"]
    try:
        done = subprocess.run(
            command, input=decode(data, name).encode(), capture_output=True, timeout=_TIMEOUT, check=False
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"{name}: cannot be decrypted: sops did not finish in {_TIMEOUT}s") from None
    except OSError as error:
        raise InputError(f"{name}: cannot be decrypted: {program} cannot be run: {error.strerror}") from None
    if done.returncode or not done.stdout:
        words = _NOT_ENCRYPTED.sub(
            "a value is not encrypted; add it with `sops edit`", done.stderr.decode("utf-8", "replace")
        )
        words = one_line(words, 1500) or "it printed nothing"
        raise InputError(f"{name}: cannot be decrypted: sops failed with exit code {done.returncode}: {words}")
    return _EMPTY_DOCUMENT.sub(b"", done.stdout) if file_format == "yaml" else done.stdout


def _is_whole_file(document: Any) -> bool:
    """Return whether SOPS has encrypted a file as one value, which it does if the name has a suffix such as .enc."""
    return is_encrypted(document) and document.keys() == {"data", "sops"} and isinstance(document["data"], str)
