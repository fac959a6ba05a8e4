---
galaxy_info:
  role_name: tenants
  namespace: example
  author: The slipway.k8s contributors
  description: Give each tenant a namespace, and deploy an application into it.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
