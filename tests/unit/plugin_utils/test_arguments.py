import datetime
import json

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.plugin_utils.arguments import check_apply, plain


def test_what_ansibles_yaml_made_of_a_definition_becomes_json():
    moment = datetime.datetime(2024, 1, 2, 3, 4, 5, tzinfo=datetime.timezone.utc)
    converted = plain({True: moment.date(), 8080: (moment, b"bytes")})
    assert json.dumps(converted) == '{"true": "2024-01-02", "8080": ["2024-01-02T03:04:05Z", "bytes"]}'


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({"kubeconfg": "a"}, "unknown option 'kubeconfg' (did you mean kubeconfig?)"),
        ({"controller_input": "a"}, "unknown option 'controller_input'"),
        ({"ca_cert": "a", "ssl_ca_cert": "b"}, "`ca_cert` is given twice"),
        ({"cluster": {"src": "a"}}, "unknown option 'src'"),
        ({"kubeconfig": "users:\n- token: s3cret-value"}, "pass it through `from_yaml`"),
        ({"kubeconfig": 7}, "`kubeconfig` must be a path"),
        ({"kubeconfig": "a\0b"}, "`kubeconfig` must be a path"),
        ({"src": "kind: Secret\ndata: s3cret-value"}, "give the text of a manifest as `definition`"),
        ({"src": {"path": "a"}}, "a mapping in `src` takes"),
        ({"request_timeout": 0}, "`request_timeout` must be between"),
        ({"wait": {"password": "s3cret-value"}}, "'wait'"),
        ({"proxy_headers": {"basic_auth": "s3cret-value", "other": 1}}, "other"),
        ({"proxy_headers": "me:s3cret-value"}, "proxy_headers"),
    ],
)
def test_a_bad_option_is_named_and_its_value_is_not_shown(arguments, fault):
    with pytest.raises(InputError) as caught:
        check_apply({"src": "a.yaml", **arguments})
    assert fault in str(caught.value)
    assert "s3cret" not in str(caught.value)
