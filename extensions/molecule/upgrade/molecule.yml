---
# Someone edits the cluster, and then a new release drops one object and moves another.
scenario:
  test_sequence:
    - converge
    - side_effect
    - idempotence
    - side_effect upgrade.yml
    - verify
