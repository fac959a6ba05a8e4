---
# Replace this public key with your own, from `age-keygen`.
creation_rules:
  - path_regex: -values\.yaml$
    age: age1l22vzp7w6klm2e8a00m535hd7t9r0uv50s38umsu68sudllez3eq7kqyu2
  # In a manifest, only the Secret's values are encrypted, so that a review still shows which object it is.
  - encrypted_regex: ^(data|stringData)$
    age: age1l22vzp7w6klm2e8a00m535hd7t9r0uv50s38umsu68sudllez3eq7kqyu2
stores:
  yaml:
    indent: 2
