---
- name: Wait for the cluster
  ansible.builtin.import_role:
    name: slipway.k8s.cluster_ready
  vars:
    cluster_ready_connection: "{{ bootstrap_connection }}"
  # Broken nodes or a missing scheduler are no reason to refuse a teardown.
  when: _bootstrap_state == 'present'

- name: Roll out and report
  block:
    - name: Roll out the add-ons
      slipway.k8s.addons:
        cluster: "{{ bootstrap_connection }}"
        addons: "{{ bootstrap_addons }}"
        defaults: "{{ bootstrap_addon_defaults }}"
        override: "{{ bootstrap_override }}"
        logins: "{{ bootstrap_logins }}"
        origin: "{{ bootstrap_origin }}"
        state: "{{ _bootstrap_state }}"
        approved: "{{ bootstrap_approved }}"
        for_approval: "{{ _bootstrap_reports_json }}"
        lock: "{{ bootstrap_lock }}"
        cache: "{{ bootstrap_cache }}"
        only: "{{ bootstrap_only }}"
        with_needs: "{{ bootstrap_with_needs }}"
      register: _bootstrap_result
      # "Show the summary" prints a failure, and then fails. Ansible would not count a failed task as changed.
      failed_when: _bootstrap_result is failed and 'table' not in _bootstrap_result

    - name: Show the summary
      slipway.k8s.show_addons:
        result: "{{ _bootstrap_result }}"
  always:
    - name: Keep the summary
      ansible.builtin.set_fact:
        bootstrap_summary: "{{ _bootstrap_result.addons | default([]) }}"
