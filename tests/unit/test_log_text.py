"""What `logs` takes for a log. A kubelet cannot be made to lose one at a chosen moment."""

from unittest.mock import Mock

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import TransientError
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.logs import _read
from support.objects import pod

EXCUSE = "unable to retrieve container logs for containerd://24d35bab"


def read(text):
    session = Mock(**{"reader.log.return_value": text})
    return _read(session, Mock(pod=pod("web")), {"previous": True, "tail_lines": None, "since_seconds": None})


def test_the_kubelets_error_is_no_log_but_a_log_may_quote_it():
    with pytest.raises(TransientError, match=EXCUSE):
        read(EXCUSE)
    assert read(f"{EXCUSE}\n") == f"{EXCUSE}\n"
