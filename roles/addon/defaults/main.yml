---
addon_src: null
addon_template: null
addon_definition: null
addon_kustomize: null
addon_helm: null
addon_namespace: null
addon_state: null
addon_wait_for: []
addon_options: {}
addon_connection: {}
