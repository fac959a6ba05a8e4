"""Issue the certificates of a sandbox, from an authority that lasts as long as it does."""

from __future__ import annotations

import contextlib
import datetime
import ipaddress
import secrets
import ssl
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass

# ansible-core needs this library, so every controller has it. A managed host may not, and has no use for this file.
with contextlib.suppress(ImportError):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

SERVER_NAMES = ("127.0.0.1", "localhost", "kubernetes.default")


@dataclass(frozen=True)
class IssuedCertificate:
    cert_pem: bytes
    key_pem: bytes

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        # The ssl module loads keys only from files.
        with tempfile.NamedTemporaryFile() as bundle:
            bundle.write(self.cert_pem + self.key_pem)
            bundle.flush()
            context.load_cert_chain(bundle.name)
        return context


class CertificateAuthority:
    """Issues certificates with the extensions that Python 3.13's strict verification asks for."""

    def __init__(self, parent: CertificateAuthority | None = None, *, is_home_made: bool = False) -> None:
        """One that `is_home_made` does not mark its extensions as critical, which the strict verification refuses."""
        self._is_critical = not is_home_made
        self._key = _new_key()
        # A name of its own, so that a wrong authority is reported as unknown and not as a bad signature.
        self._name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"sandbox-ca-{secrets.token_hex(4)}")])
        issuer = parent or self
        self.pem: bytes = issuer._sign(issuer._draft(self._name, self._key, is_authority=True))

    def issue(self, common_name: str, *, groups: Iterable[str] = (), hosts: Iterable[str] = ()) -> IssuedCertificate:
        """Issue a certificate for the Kubernetes user `common_name` in `groups`, or for a server at `hosts`."""
        key = _new_key()
        subject = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
        subject.append(x509.NameAttribute(NameOID.COMMON_NAME, common_name))
        draft = self._draft(x509.Name(subject), key, is_authority=False).add_extension(
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]), critical=False
        )
        if names := [_alternative_name(host) for host in hosts]:
            draft = draft.add_extension(x509.SubjectAlternativeName(names), critical=False)
        return IssuedCertificate(self._sign(draft), _key_pem(key))

    def client_context(self) -> ssl.SSLContext:
        """Return a TLS context that trusts this authority and no other."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        context.load_verify_locations(cadata=self.pem.decode())
        return context

    def _draft(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *, is_authority: bool
    ) -> x509.CertificateBuilder:
        now = datetime.datetime.now(datetime.timezone.utc)
        usage = x509.KeyUsage(
            digital_signature=True,
            key_cert_sign=is_authority,
            crl_sign=is_authority,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            encipher_only=False,
            decipher_only=False,
        )
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(hours=1))
            .not_valid_after(now + datetime.timedelta(days=365))
            .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=self._is_critical)
            .add_extension(usage, critical=self._is_critical)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )

    def _sign(self, draft: x509.CertificateBuilder) -> bytes:
        return draft.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def new_key_pem() -> bytes:
    return _key_pem(_new_key())


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
