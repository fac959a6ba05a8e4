"""Decrypt the SOPS files of one task on one host, each only once, and collect the values that must be masked."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from ..module_utils.common.errors import InputError
from ..module_utils.manifests.decode import decode
from .vault_values import spellings, texts_in_file

if TYPE_CHECKING:
    from ..module_utils.manifests.load import Source


class SopsFiles:
    def __init__(self) -> None:
        self.values: set[str] = set()
        # The plain text or the error, by ciphertext. Several add-ons may name one file.
        self.results: dict[bytes, bytes | InputError] = {}

    def decrypt(self, source: Source) -> Source:
        """Return the source decrypted, or as it is if SOPS has not encrypted it."""
        # Only the tasks that take manifests load the code that parses them.
        from ..module_utils.inputs.sops import decrypt, format_of_encrypted

        if source.data not in self.results:
            file_format = format_of_encrypted(source.data, source.name)
            if file_format is None:
                return source
            try:
                self.results[source.data] = content = decrypt(source.data, source.name, file_format)
                self.values |= _encrypted_values(decode(source.data, source.name).encode(), content)
            except InputError as error:
                self.results[source.data] = error
        result = self.results[source.data]
        if isinstance(result, InputError):
            raise result
        # Its lines are those of `sops --decrypt`.
        return source._replace(name=f"{source.name} (decrypted)", data=result)


def _encrypted_values(encrypted: bytes, decrypted: bytes) -> set[str]:
    """Return the values of the decrypted file, except those that can be read in the encrypted one as well."""
    readable = Counter(texts_in_file(encrypted, without=("sops",)))
    return {each for text in Counter(texts_in_file(decrypted)) - readable for each in spellings(text)}
