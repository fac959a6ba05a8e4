---
# Both real nodes lose their kubelet in turn, while requests flow through Traefik to the shop of examples/platform.
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory/hosts.yml
scenario:
  test_sequence:
    - prepare
    - converge
    - verify
    - side_effect
    - converge
    - verify
