---
- name: Compare the add-ons with the cluster
  slipway.k8s.addons:
    drift: true
    cluster: "{{ bootstrap_connection }}"
    addons: "{{ bootstrap_addons }}"
    defaults: "{{ bootstrap_addon_defaults }}"
    override: "{{ bootstrap_override }}"
    logins: "{{ bootstrap_logins }}"
    state: "{{ bootstrap_state }}"
    lock: "{{ bootstrap_lock }}"
    cache: "{{ bootstrap_cache }}"
    only: "{{ bootstrap_only }}"
    with_needs: "{{ bootstrap_with_needs }}"
  register: _bootstrap_result
  # "Show the summary" prints a failure or a drift, and then fails.
  failed_when: _bootstrap_result is failed and 'table' not in _bootstrap_result

- name: Show the summary
  slipway.k8s.show_addons:
    result: "{{ _bootstrap_result }}"
