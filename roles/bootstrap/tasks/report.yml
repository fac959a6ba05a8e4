---
# This comes first, so that a bad path fails before any write to a cluster, and a killed run leaves no older report.
- name: Begin the report
  slipway.k8s.report:
    path: "{{ bootstrap_report }}"
    playbook: "{{ _bootstrap_playbook }}"
    approved: "{{ bootstrap_approved }}"

- name: Run and report
  block:
    - name: Forget the result of an earlier run of the role
      ansible.builtin.set_fact:
        _bootstrap_result: {}
      when: _bootstrap_result is defined

    - name: Run the playbook's tasks
      ansible.builtin.include_tasks: "{{ _bootstrap_tasks }}"
  always:
    - name: Write the report
      slipway.k8s.report:
        path: "{{ bootstrap_report }}"
        playbook: "{{ _bootstrap_playbook }}"
        results:
          - "{{ _bootstrap_result | default({}) }}"
          - "{{ _bootstrap_creation | default({}) | combine({'step': 'Creating the virtual environment'}) }}"
          - "{{ _bootstrap_installation | default({}) | combine({'step': 'Installing the Python libraries'}) }}"
          - "{{ cluster_ready_server_result | default({}) | combine({'step': 'Waiting for the API server'}) }}"
          - "{{ cluster_ready_kubeadm_result | default({}) | combine({'step': 'Reading the kubeadm configuration'}) }}"
          - "{{ cluster_ready_pods_result | default({}) | combine({'step': 'Waiting for the control-plane pods'}) }}"
          - "{{ cluster_ready_nodes_result | default({}) | combine({'step': 'Waiting for the nodes'}) }}"
