---
# The demo's whole life, through the collection's playbooks.
ansible:
  executor:
    args:
      ansible_playbook:
        - --extra-vars=@${MOLECULE_PROJECT_DIRECTORY}/examples/demo/cluster.yml
scenario:
  test_sequence:
    - check
    - verify verify_empty.yml
    - converge
    - idempotence
    - verify
    - cleanup
    - verify verify_empty.yml
