---
galaxy_info:
  author: The slipway.k8s contributors
  description: Drain a host's node, run your tasks on it, and put it back to work
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
allow_duplicates: true
