---
# The API server is down when the play begins, and the operator's webhook serves only after it has been missed.
scenario:
  test_sequence:
    - converge
    - idempotence
    - verify
