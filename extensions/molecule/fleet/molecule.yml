---
# Two clusters in one play. Nothing answers at the address of the first.
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory/hosts.yml
scenario:
  test_sequence:
    - converge
    - idempotence
    - verify
