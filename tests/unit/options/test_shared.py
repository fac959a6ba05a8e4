import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.options.addons import check_addons

URLS = ("oci://example.org", "oci://example.org/team/", "oci://example.org/team/shop", "https://Example.org:443/charts")


def helm_of(helm, **options):
    checked = check_addons({"addons": [{"name": "a", "helm": helm}], **options})
    assert "logins" not in checked
    return checked["addons"][0]["helm"]


@pytest.mark.parametrize(
    ("helm", "user"),
    [
        ({"chart": "oci://example.org/team/web"}, URLS[1]),
        ({"chart": "oci://example.org/team-b/web"}, URLS[0]),
        ({"chart": "oci://example.org/team/shop:1.0.0"}, URLS[2]),
        ({"chart": "oci://example.org/team/shopping"}, URLS[1]),
        ({"repo": "oci://example.org/team", "chart": "shop"}, URLS[2]),
        ({"repo": "https://example.org/charts", "chart": "shop"}, URLS[3]),
        ({"chart": "https://example.org/charts/shop.tgz"}, URLS[3]),
        ({"chart": "http://example.org/charts/shop.tgz"}, None),
        ({"chart": "oci://example.org.example.net/team/web"}, None),
        ({"chart": "oci://example.org:5000/team/web"}, None),
        ({"chart": "https://me:mine@example.org/charts/shop.tgz"}, None),
        ({"chart": "oci://example.org/a", "username": "me", "password": "mine"}, "me"),
        ({"chart": "example.org/team"}, None),
    ],
)
def test_a_chart_gets_the_login_with_the_longest_prefix_of_whole_segments(helm, user):
    logins = [{"url": url, "username": url, "password": "secret"} for url in URLS]
    assert helm_of(helm, logins=logins)["username"] == user


def test_the_default_helm_lies_under_that_of_each_add_on_that_has_one():
    defaults = {"helm": {"repo": "https://example.org", "chart": "common", "crds": "skip"}}
    addons = [
        {"name": "a", "helm": {}},
        {"name": "b", "helm": {"chart": "own", "repo": None}},
        {"name": "c", "src": "c"},
    ]

    a, b, c = (each["helm"] for each in check_addons({"addons": addons, "defaults": defaults})["addons"])

    assert (a["repo"], a["chart"], a["crds"]) == ("https://example.org", "common", "skip")
    assert (b["repo"], b["chart"], b["crds"], c) == (None, "own", "skip", None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"defaults": {"helm": {"username": "me", "password": "hunter2"}}},
            "defaults: a login under `helm` is refused",
        ),
        ({"override": {"helm": {"password": "hunter2"}}}, "the override: a login under `helm` is refused"),
        ({"defaults": {"helm": {"values": "hunter2"}}}, "defaults: `helm.values` must be a mapping"),
        ({"override": {"state": "absent"}}, "the override: `state` is refused"),
        ({"override": {"context": "other"}}, "set it in `bootstrap_connection`"),
        ({"override": {"adpot": "always"}}, "the override: unknown option 'adpot' (did you mean adopt?)"),
        ({"override": {"version": "1.0.0"}}, "unknown option 'version': it goes under `helm`"),
        ({"logins": [{"url": "oci://a", "user": "me"}]}, "`logins[0]`: unknown option 'user'"),
        ({"logins": [{"url": "example.org"}]}, "`logins[0]`: `url` must be an http, https or oci URL"),
        ({"logins": [{"url": "https://me:hunter2@example.org"}]}, "must be without a login"),
        ({"logins": [{"url": "oci://a"}, {"url": "oci://a/"}]}, "`logins[1]`: an earlier login has the same `url`"),
        ({"logins": [{"url": "oci://a", "password": "hunter2"}]}, "must be given together"),
        ({"logins": {"url": "oci://a", "password": "hunter2"}}, "logins"),
        ({"logins": ["me:hunter2"]}, "logins"),
        ({"origin": "x" * 1001}, "`origin` must be at most 1,000 characters"),
    ],
)
def test_a_mistake_is_named_without_its_secret(options, message):
    with pytest.raises(InputError) as raised:
        helm_of({"chart": "a"}, **options)
    assert message in str(raised.value)
    assert "hunter2" not in str(raised.value)
