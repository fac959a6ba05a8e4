---
- name: Compare the add-ons with the cluster
  slipway.k8s.addons:
    drift: true
    cluster: "{{ bootstrap_connection }}"
    addons: "{{ bootstrap_addons }}"
    defaults: "{{ bootstrap_addon_defaults }}"
    state: "{{ bootstrap_state }}"
    only: "{{ bootstrap_only }}"
    with_needs: "{{ bootstrap_with_needs }}"
  register: _bootstrap_result
