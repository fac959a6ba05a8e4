---
galaxy_info:
  author: The slipway.k8s contributors
  description: Wait for the API server, the control plane and the nodes
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
allow_duplicates: true
