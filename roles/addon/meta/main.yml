---
galaxy_info:
  author: The slipway.k8s contributors
  description: Apply one add-on and wait until it is ready
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
allow_duplicates: true
