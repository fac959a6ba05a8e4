import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from ansible_collections.slipway.k8s.plugins.module_utils.inputs.helm.values import mask
from ansible_collections.slipway.k8s.plugins.module_utils.inputs.loaded import load_manifests
from ansible_collections.slipway.k8s.plugins.module_utils.inputs.prepared import prepare_input
from ansible_collections.slipway.k8s.plugins.module_utils.options.addons import check_addons
from ansible_collections.slipway.k8s.plugins.module_utils.options.apply import check_apply
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.envelope import decode_envelope, encode_envelope
from support.helm import write_chart

REPO = "https://charts.example.org"


def prepared(directory, **arguments):
    options = check_apply({"bundle": "shop", **arguments})
    prepare_input(
        options,
        Feedback(),
        directories=lambda _kind: [str(directory)],
        decrypt=lambda _data, _path: b"from: vault",
        render=lambda _path: b"{from: template, left: OMITTED}",
        omit="OMITTED",
    )
    return decode_envelope(encode_envelope(options))


@pytest.mark.parametrize(
    ("helm", "message"),
    [
        ("shop", "must be a mapping, with at least `chart`"),
        ({}, "`helm.chart` is required"),
        ({"chart": ""}, "`helm.chart` must be"),
        ({"chart": "a", "value": {}}, "`helm`: unknown option 'value' (did you mean values?)"),
        ({"chart": "a", "values": "password: hunter2"}, "`helm.values` must be a mapping"),
        ({"chart": "a", "values_files": [{"password": "hunter2"}]}, "must be a path"),
        ({"chart": "a", "release": "--debug"}, "not a valid release name"),
        ({"chart": "a", "release": "a" * 54}, "not a valid release name"),
        ({"chart": "a", "repo": "jetstack"}, "`helm.repo` must be a URL"),
        ({"chart": "a", "repo": REPO, "version": 1.10}, "quote it"),
        ({"chart": "a", "repo": REPO, "password": "hunter2"}, "must be given together"),
        ({"chart": "a", "version": "^1"}, "needs a repository"),
        ({"chart": "oci://example.org/a", "repo": REPO}, "leave out `helm.repo`"),
        ({"chart": "https://me:hunter2@[/a.tgz"}, "not a valid http, https or oci URL"),
    ],
)
def test_bad_options_are_named_without_their_secrets(helm, message):
    with pytest.raises(InputError) as raised:
        check_apply({"bundle": "shop", "helm": helm})
    assert message in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_the_release_is_named_after_the_bundle():
    with pytest.raises(InputError, match="`helm` needs `bundle`"):
        check_apply({"helm": {"chart": "a"}})
    (addon,) = check_addons({"addons": [{"name": "shop", "helm": {"chart": "a", "hooks": None}}]})["addons"]
    assert (addon["helm"]["release"], addon["helm"]["hooks"]) == ("shop", True)


def test_a_removal_reads_nothing(tmp_path):
    assert prepared(tmp_path, state="absent", helm={"chart": "gone", "values_files": "gone.j2"})["prepared"] is None


def test_the_host_is_sent_the_chart_and_its_values(tmp_path):
    write_chart(tmp_path / "shop", {"logo.png": b"\x89\xff", "vault.yml": "$ANSIBLE_VAULT;1.1", "v.j2": ""})
    options = prepared(tmp_path, helm={"chart": "shop", "values_files": ["shop/vault.yml", "shop/v.j2"]})
    sent = options["prepared"]["helm"]
    assert sent["local"]["files"]["logo.png"] == b"\x89\xff"
    assert sent["local"]["values"] == {"shop/vault.yml": [{"from": "vault"}]}
    assert sent["rendered_values"] == {"shop/v.j2": [{"from": "template"}]}
    assert load_manifests(options, pytest.fail) == []


@pytest.mark.parametrize(
    ("text", "value", "masked"),
    [
        ("(harbor/templates/a.yaml:1:2): not harbor", "harbor", "(harbor/templates/a.yaml:1:2): not ********"),
        ("(a/templates/a.yaml:1:2): not 1", "1", "(a/templates/a.yaml:1:2): not ********"),
        ("bad key x a/templates/b y", "x a/templates/b y", "bad key ********"),
        ("got 1.234567e+07 or 12,345,670", 12345670, "got ******** or ********"),
        ("line 3: minimum is 3", 3, "line 3: minimum is 3"),
    ],
)
def test_a_value_is_masked_except_in_the_place(text, value, masked):
    assert mask(text, {"a": [{"b": value}]}) == masked
