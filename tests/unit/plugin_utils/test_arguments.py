import datetime
import json

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.options.addons import check_addons
from ansible_collections.slipway.k8s.plugins.module_utils.options.apply import check_apply
from ansible_collections.slipway.k8s.plugins.module_utils.options.delete import check_delete
from ansible_collections.slipway.k8s.plugins.module_utils.options.pods import check_logs
from ansible_collections.slipway.k8s.plugins.module_utils.options.wait import check_wait
from ansible_collections.slipway.k8s.plugins.plugin_utils.arguments import plain, plain_arguments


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
        ({"kubeconfig": [""]}, "`kubeconfig` is empty"),
        ({"kubeconfig": {}}, "`kubeconfig` is empty"),
        ({"cluster": {"host": " "}}, "`host` is empty"),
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


@pytest.mark.parametrize(
    ("arguments", "place"),
    [
        ({"namespace": 83}, "namespace"),
        ({"name": 1.1}, "name"),
        ({"bundle": False}, "bundle"),
        ({"needs": ["a", 1.1]}, "needs[1]"),
        ({"needs": 1.1}, "needs"),
        ({"cluster": {"context": 83}}, "context"),
        ({"helm": {"chart": "a", "release": 83}}, "helm.release"),
        ({"patches": [{"name": 1.1, "drop": True}]}, "patches[0].name"),
        ({"ignore_fields": [{"namespace": 83, "paths": ["/data"]}]}, "ignore_fields[0].namespace"),
        ({"wait_for": [{"kind": "Pod", "name": 1.1}]}, "name"),
    ],
)
def test_a_name_that_yaml_did_not_read_as_text_is_refused(arguments, place):
    with pytest.raises(InputError) as caught:
        check_addons({"addons": [{"name": "a", "src": "a.yaml", **arguments}]})
    assert f"`{place}` must be text" in str(caught.value)


def test_quoted_digits_are_a_name_and_free_text_may_be_a_number():
    options = check_logs({"namespace": "0123", "name": "1.10", "wait_for": 200, "password": 123456})
    assert (options["namespace"], options["name"], options["wait_for"]) == ("0123", "1.10", "200")


@pytest.mark.parametrize("mistake", [{"name": "d1 "}, {"namespace": "j "}, {"namespace": "Shop"}, {"kind": " Pod"}])
def test_a_name_that_nothing_can_have_does_not_pass_for_gone(mistake):
    named = {"kind": "Pod", "name": "d1", **mistake}
    for check, arguments in ((check_delete, named), (check_wait, named), (check_wait, {"objects": [named]})):
        with pytest.raises(InputError, match="is not a valid"):
            check(arguments)


def test_an_item_of_objects_has_unknown_keys_only_if_it_is_from_a_result():
    item = {"kind": "Role", "name": "Power users"}
    with pytest.raises(InputError, match=r"unknown key 'namesapce' \(did you mean namespace"):
        check_wait({"objects": [{**item, "namesapce": "shop"}]})
    check_wait({"objects": [item, {**item, "api_version": "v1", "namespace": None, "attempts": 1}]})


def test_omitted_keys_and_list_items_are_dropped():
    assert plain_arguments({"name": "OMIT", "src": ("a", "OMIT")}, "OMIT") == {"src": ["a"]}


@pytest.mark.parametrize(
    ("check", "arguments", "fault"),
    [
        (check_apply, {"src": "a", "concurrency": 257}, "`concurrency` must be between 1 and 256, not 257"),
        (check_delete, {"name": "a", "retry_timeout": -1}, "`retry_timeout` must be between 0 and 100,000,000, not -1"),
        (check_wait, {"poll_interval": 0}, "`poll_interval` must be between 0.01 and"),
        (check_logs, {"name": "a", "tail_lines": 10**400}, "`tail_lines` must be between 0 and"),
    ],
)
def test_every_module_checks_the_range_of_its_numbers(check, arguments, fault):
    with pytest.raises(InputError, match=fault):
        check(arguments)


@pytest.mark.parametrize("bundle", ["a..b", "a.", "-a", "A", "a\n", "a." + "b" * 62])
def test_a_bundle_name_is_a_short_dns_name(bundle):
    check_apply({"src": "a", "bundle": "a." + "b" * 61})
    with pytest.raises(InputError, match="is not a valid bundle name"):
        check_apply({"src": "a", "bundle": bundle})
