---
# The collection is installed already, from requirements.yml.
prerun: false
dependency:
  enabled: false
ansible:
  env:
    # Without these, the role would run against the cluster that your shell points to.
    KUBECONFIG: ${MOLECULE_EPHEMERAL_DIRECTORY}/kubeconfig
    K8S_AUTH_KUBECONFIG: ""
    K8S_AUTH_HOST: ""
    K8S_AUTH_CONTEXT: ""
scenario:
  test_sequence:
    - destroy
    - create
    - converge
    - idempotence
    - side_effect
    - verify
    - destroy
