---
- name: Wait for the cluster
  ansible.builtin.import_role:
    name: slipway.k8s.cluster_ready
  vars:
    cluster_ready_connection: "{{ bootstrap_connection }}"
  # Broken nodes or a missing scheduler are no reason to refuse a teardown.
  when: bootstrap_wanted_state == 'present'

- name: Roll out and report
  block:
    - name: Roll out the add-ons
      slipway.k8s.addons:
        cluster: "{{ bootstrap_connection }}"
        addons: "{{ bootstrap_addons }}"
        defaults: "{{ bootstrap_addon_defaults }}"
        state: "{{ bootstrap_wanted_state }}"
        only: "{{ bootstrap_only }}"
      register: bootstrap_result
  always:
    - name: Keep the summary
      ansible.builtin.set_fact:
        bootstrap_summary: "{{ bootstrap_result.addons | default([]) }}"

    - name: Show the summary
      ansible.builtin.debug:
        msg: "{{ bootstrap_result.table }}"
      when: bootstrap_summary | length > 0
