---
# The collection is installed already, from requirements.yml.
prerun: false
dependency:
  enabled: false
ansible:
  env:
    # Without this, the role would run against your own cluster.
    KUBECONFIG: ${MOLECULE_EPHEMERAL_DIRECTORY}/kubeconfig
scenario:
  test_sequence:
    - destroy
    - create
    - converge
    - idempotence
    - side_effect
    - verify
    - destroy
