---
# Build the tarball with `ansible-galaxy collection build`, and copy it here under this name.
collections:
  - name: ./slipway-k8s.tar.gz
    type: file
