---
- name: Read the bundles
  slipway.k8s.addons:
    status: true
    cluster: "{{ bootstrap_connection }}"
    addons: "{{ bootstrap_addons }}"
    defaults: "{{ bootstrap_addon_defaults }}"
    only: "{{ bootstrap_only }}"
    lock: "{{ bootstrap_lock }}"
  register: _bootstrap_result
  # Every host must get its row in the table. "Show the table" fails for a host that has failed here.
  ignore_errors: true
  ignore_unreachable: true

- name: Show the table
  slipway.k8s.show_status:
    result: "{{ _bootstrap_result }}"
