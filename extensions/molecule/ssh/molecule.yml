---
# The demo goes to one cluster from the controller, and to another from a host that is reached over SSH.
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory/hosts.yml
        - --extra-vars=@${MOLECULE_PROJECT_DIRECTORY}/examples/demo/cluster.yml
scenario:
  test_sequence:
    - check
    - converge
    - idempotence
    - verify
