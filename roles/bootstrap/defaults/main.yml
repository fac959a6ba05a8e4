---
bootstrap_addons: []
bootstrap_state: present
bootstrap_only: []
bootstrap_with_needs: true
bootstrap_addon_defaults: {}
bootstrap_override: {}
bootstrap_logins: []
bootstrap_origin: ""
bootstrap_connection: {}
bootstrap_report: ""
bootstrap_report_diffs: false
bootstrap_approved: null
bootstrap_lock: ""
bootstrap_lock_update: []
bootstrap_cache: ""
bootstrap_render_dir: rendered
bootstrap_kube_version: 1.34.0
bootstrap_api_versions: []
bootstrap_virtualenv: ""
bootstrap_virtualenv_packages: ["kubernetes>=28.1.0,!=36.0.0", PyYAML>=5.4.1, urllib3>=1.26.0]
