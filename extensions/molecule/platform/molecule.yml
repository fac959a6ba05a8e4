---
# The whole life of examples/platform, on real nodes that start as NotReady.
ansible:
  executor:
    args:
      ansible_playbook:
        - --extra-vars=@${MOLECULE_PROJECT_DIRECTORY}/examples/platform/cluster.yml
scenario:
  test_sequence:
    - verify verify_not_ready.yml
    - converge
    - idempotence
    - verify
    - side_effect
    - cleanup
    - verify verify_no_pods.yml
