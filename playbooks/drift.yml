---
- name: Look for drift
  hosts: "{{ bootstrap_hosts | default('all' if groups['all'] else 'localhost') }}"
  gather_facts: false
  # With the default strategy, every cluster would wait at each task for the slowest.
  strategy: host_pinned
  tasks:
    - name: Look for drift
      ansible.builtin.import_role:
        name: slipway.k8s.bootstrap
        tasks_from: drift.yml
