---
- name: Compare the add-ons with the cluster
  slipway.k8s.addons:
    drift: true
    cluster: "{{ bootstrap_connection }}"
    addons: "{{ bootstrap_addons }}"
    defaults: "{{ bootstrap_addon_defaults }}"
    state: "{{ bootstrap_state }}"
    lock: "{{ bootstrap_lock }}"
    cache: "{{ bootstrap_cache }}"
    only: "{{ bootstrap_only }}"
    with_needs: "{{ bootstrap_with_needs }}"
  register: _bootstrap_result
  # "Show the summary" fails for an add-on that has drifted, and prints only the cause.
  failed_when: _bootstrap_result is failed and not _bootstrap_result.addons | default([])

- name: Show the summary
  slipway.k8s.show_addons:
    result: "{{ _bootstrap_result }}"
