---
- name: Read the bundles
  slipway.k8s.addons:
    status: true
    cluster: "{{ bootstrap_connection }}"
    addons: "{{ bootstrap_addons }}"
    defaults: "{{ bootstrap_addon_defaults }}"
    lock: "{{ bootstrap_lock }}"
  register: _bootstrap_result
  # Every host gets its line in the table, and fails there.
  ignore_errors: true
  ignore_unreachable: true

- name: Show the table
  slipway.k8s.show_status:
    result: "{{ _bootstrap_result }}"
