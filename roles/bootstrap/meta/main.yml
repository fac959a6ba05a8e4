---
galaxy_info:
  author: The slipway.k8s contributors
  description: Take a cluster from bare to working with a list of add-ons
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
allow_duplicates: true
