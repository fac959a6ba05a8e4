import ssl

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.tls import tls_context
from sandbox import CertificateAuthority


def test_certificates_are_verified_without_the_strict_checks_that_older_clusters_fail():
    context = tls_context(authority=CertificateAuthority().pem, verify=True, key_pair=None)
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)
    assert not context.verify_flags & ssl.VERIFY_X509_STRICT
    assert len(context.get_ca_certs()) == 1
