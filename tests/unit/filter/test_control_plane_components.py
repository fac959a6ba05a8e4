import pytest
from ansible.errors import AnsibleFilterError

from ansible_collections.slipway.k8s.plugins.filter.control_plane_components import control_plane_components

USUAL = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"]


def kubeadm(etcd):
    return [{"data": {"ClusterConfiguration": f"dns: {{}}\netcd:\n  {etcd}:\n    key: value\n"}}]


def test_etcd_is_expected_only_where_kubeadm_runs_it():
    assert control_plane_components(kubeadm("local")) == [*USUAL, "etcd"]
    assert control_plane_components(kubeadm("external")) == USUAL


def test_a_config_map_without_data_still_shows_that_kubeadm_made_the_cluster():
    assert control_plane_components([{}]) == USUAL


def test_nothing_is_expected_without_kubeadm():
    assert control_plane_components([]) == []


@pytest.mark.parametrize(("yes", "no"), [(True, False), ("true", "no")])
def test_the_user_overrides_what_the_cluster_shows(yes, no):
    assert control_plane_components([], yes) == USUAL
    assert control_plane_components(kubeadm("local"), no, ["etcd"]) == []


@pytest.mark.parametrize("config_maps", [[], kubeadm("local")])
def test_named_components_replace_the_usual_ones(config_maps):
    assert control_plane_components(config_maps, "auto", ["cloud-controller"]) == ["cloud-controller"]


def test_an_answer_that_is_neither_yes_nor_no_is_refused():
    with pytest.raises(AnsibleFilterError, match="auto, true or false: perhaps"):
        control_plane_components([], "perhaps")
