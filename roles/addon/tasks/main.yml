---
- name: Roll out {{ addon_name }}
  slipway.k8s.addons:
    cluster: "{{ addon_connection }}"
    defaults: "{{ addon_options }}"
    lock: "{{ bootstrap_lock | default('') }}"
    cache: "{{ bootstrap_cache | default('') }}"
    logins: "{{ bootstrap_logins | default([]) }}"
    origin: "{{ bootstrap_origin | default('') }}"
    addons:
      - name: "{{ addon_name }}"
        src: "{{ addon_src }}"
        template: "{{ addon_template }}"
        definition: "{{ addon_definition }}"
        kustomize: "{{ addon_kustomize }}"
        helm: "{{ addon_helm }}"
        namespace: "{{ addon_namespace }}"
        state: "{{ addon_state }}"
        wait_for: "{{ addon_wait_for }}"
  register: addon_result
  # "Show the summary" prints a failure, and then fails. Ansible would not count a failed task as changed.
  failed_when: addon_result is failed and 'table' not in addon_result

- name: Report on the add-on
  block:
    - name: Show the summary
      slipway.k8s.show_addons:
        result: "{{ addon_result }}"
      register: _addon_summary
  always:
    - name: Mark the result as failed
      ansible.builtin.set_fact:
        addon_result: "{{ addon_result | combine({'failed': true}) }}"
      when: _addon_summary is failed
