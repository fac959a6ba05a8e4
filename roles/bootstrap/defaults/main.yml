---
bootstrap_addons: []
bootstrap_state: present
bootstrap_only: []
bootstrap_addon_defaults: {}
bootstrap_connection: {}
bootstrap_virtualenv: ""
bootstrap_virtualenv_packages: [kubernetes, PyYAML]
