"""A name that YAML has read as a number must be refused after Ansible has passed it through variables too."""

import pytest

PLAY = """
- hosts: localhost
  gather_facts: false
  ignore_errors: true
  vars: {tenant: 0123}
  tasks:
    - slipway.k8s.info: {kind: ConfigMap, namespace: "{{ tenant }}"}
    - slipway.k8s.info: {kind: ConfigMap, namespace: "{{ tenant | string }}", name: "1.10"}
      name: Quoted
    - ansible.builtin.import_role: {name: slipway.k8s.addon}
      vars: {addon_name: 1.10, addon_definition: []}
"""


@pytest.mark.versions
def test_a_number_is_no_name(playbook, proxy):
    outcome = playbook.run_file(playbook.write("play.yml", PLAY))
    assert "`namespace` must be text, not a number" in outcome.results[0]["msg"]
    assert outcome.named("Quoted")["resources"] == []
    assert "`name` must be text, not a number" in outcome.output
    assert proxy.writes() == []
