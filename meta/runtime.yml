---
requires_ansible: ">=2.16.0"
action_groups:
  k8s:
    - addons
    - apply
    - bundle_info
    - delete
    - drain
    - info
    - patch
    - wait
