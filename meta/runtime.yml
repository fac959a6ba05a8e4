---
requires_ansible: ">=2.16.0"
action_groups:
  k8s:
    - addons
    - apply
    - bundle_info
    - copy
    - delete
    - drain
    - exec
    - info
    - logs
    - patch
    - wait
