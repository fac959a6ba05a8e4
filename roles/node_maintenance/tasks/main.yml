---
- name: Maintain the node
  any_errors_fatal: true
  ignore_errors: false
  ignore_unreachable: false
  block:
    - name: Check that it is safe to begin
      ansible.builtin.import_tasks: check.yml

    - name: Drain the node
      slipway.k8s.drain:
        cluster: "{{ node_maintenance_connection }}"
        name: "{{ _node_maintenance_node_name }}"
        _maintenance: "{{ _node_maintenance_run }}"
        pod_selectors: "{{ node_maintenance_drain.pod_selectors | default(omit) }}"
        force: "{{ node_maintenance_drain.force | default(omit) }}"
        delete_emptydir_data: "{{ node_maintenance_drain.delete_emptydir_data | default(omit) }}"
        grace_period: "{{ node_maintenance_drain.grace_period | default(omit) }}"
        disable_eviction: "{{ node_maintenance_drain.disable_eviction | default(omit) }}"
        restart_blocked: "{{ node_maintenance_drain.restart_blocked | default(omit) }}"
        wait_for_replacements: "{{ node_maintenance_drain.wait_for_replacements | default(omit) }}"
        wait_timeout: "{{ node_maintenance_drain.wait_timeout | default(omit) }}"
        retry_timeout: "{{ node_maintenance_drain.retry_timeout | default(omit) }}"
        concurrency: "{{ node_maintenance_drain.concurrency | default(omit) }}"
      delegate_to: "{{ node_maintenance_delegate }}"
      become: "{{ node_maintenance_become }}"
      register: _node_maintenance_drained

    - name: Show which pods would be moved
      ansible.builtin.debug:
        msg: >-
          {{ _node_maintenance_drained.objects | selectattr('action', 'in', ['deleted', 'updated'])
             | map(attribute='name') | list }}
      when: ansible_check_mode

    - name: Work on the drained host
      block:
        - name: Run the maintenance tasks
          ansible.builtin.include_tasks: "{{ _node_maintenance_file }}"

        - name: Run the handlers that they have notified
          ansible.builtin.meta: flush_handlers
      rescue:
        - name: Remove this run's mark, so that any controller can run again
          slipway.k8s.drain:
            cluster: "{{ node_maintenance_connection }}"
            name: "{{ _node_maintenance_node_name }}"
            _maintenance: "{{ _node_maintenance_run | combine({'awaited': _node_maintenance_drained.awaited}) }}"
            state: cordoned
            retry_timeout: 10
          delegate_to: "{{ node_maintenance_delegate }}"
          become: "{{ node_maintenance_become }}"
          failed_when: false

        - name: Leave the node cordoned
          ansible.builtin.fail:
            msg: >-
              The maintenance tasks have failed, so {{ _node_maintenance_node_name }} stays cordoned.
              Fix the cause, and run again with --limit {{ inventory_hostname }}.

    - name: Wait for the kubelet, and restore the node
      slipway.k8s.drain:
        cluster: "{{ node_maintenance_connection }}"
        name: "{{ _node_maintenance_node_name }}"
        _maintenance: "{{ _node_maintenance_run | combine({'awaited': _node_maintenance_drained.awaited}) }}"
        state: restored
        wait_for_kubelet: true
        wait_timeout: "{{ node_maintenance_timeout }}"
        # The API server may be on the host that has just rebooted.
        retry_timeout: "{{ node_maintenance_timeout }}"
      delegate_to: "{{ node_maintenance_delegate }}"
      become: "{{ node_maintenance_become }}"
