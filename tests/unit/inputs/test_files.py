import os

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.inputs.files import expand


@pytest.fixture
def tree(tmp_path):
    def make(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()

    return make


@pytest.fixture
def found(tmp_path):
    def relative(path, directories=("",)):
        files = expand(path, [str(tmp_path / directory) for directory in directories])
        return [os.path.relpath(file, tmp_path) for file in files]

    return relative


def test_a_directory_gives_its_manifests_in_sorted_order_at_any_depth(tree, found):
    tree("d/z.json", "d/b/deep/x.YML", "d/a.yaml", "d/README.md", "d/a.yaml~", "d/._a.yaml", "d/.github/ci.yml")
    assert found("d/") == ["d/a.yaml", "d/b/deep/x.YML", "d/z.json"]


def test_a_file_that_is_named_is_read_whatever_its_name(tree, found):
    tree(".hidden.txt")
    assert found(".hidden.txt") == [".hidden.txt"]


def test_a_glob_gives_each_file_once(tree, found):
    tree("d/a.yaml", "d/sub/b.yaml", "d/sub/c.json")
    assert found("d/**/*.yaml") == ["d/a.yaml", "d/sub/b.yaml"]
    assert found("d/**") == ["d/a.yaml", "d/sub/b.yaml", "d/sub/c.json"]


def test_a_glob_that_ends_in_a_wildcard_takes_only_manifests(tree, found):
    tree("d/a.yaml", "d/README.md", "d/b.txt")
    assert found("d/*") == ["d/a.yaml"]
    assert found("d/*.txt") == ["d/b.txt"]


def test_brackets_in_real_names_are_not_wildcards(tree, found):
    tree("[prod]/a[1].yaml", "[prod]/a1.yaml")
    assert found("a[1].yaml", ["[prod]"]) == ["[prod]/a[1].yaml"]
    assert found("a?.yaml", ["[prod]"]) == ["[prod]/a1.yaml"]


def test_the_first_directory_with_a_match_wins(tree, found):
    tree("role/a.yaml", "play/a.yaml", "play/b.yaml")
    assert found("*.yaml", ["none", "role", "play"]) == ["role/a.yaml"]
    assert found("b.yaml", ["none", "role", "play"]) == ["play/b.yaml"]


def test_links_are_followed_but_not_in_circles(tree, found, tmp_path):
    tree("d/a.yaml", "other/b.yaml")
    (tmp_path / "d/loop").symlink_to(tmp_path / "d")
    (tmp_path / "d/shared").symlink_to(tmp_path / "other")
    assert found("d") == ["d/a.yaml", "d/shared/b.yaml"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [("gone.yaml", "no such file.*looked for .*/gone.yaml"), ("*.yml", "no such file"), ("d", r"no \.yaml, \.yml or")],
)
def test_a_path_that_gives_nothing_is_an_error(tree, found, path, cause):
    tree("d/README.md")
    with pytest.raises(InputError, match=cause):
        found(path)


@pytest.mark.parametrize("url", ["ftp://u:hunter2@host/x", "git::ssh://u:hunter2/#@host/*", "s3://b/x?key=hunter2"])
def test_a_url_in_place_of_a_path_is_refused_without_its_login(found, url):
    with pytest.raises(InputError, match="this kind of URL is not supported here") as caught:
        found(url)
    assert "hunter2" not in str(caught.value)
