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
        # The one task checks its arguments itself.
        rolespec_validate: false
      vars:
        _bootstrap_playbook: drift
        _bootstrap_reading: drift.yml
        _bootstrap_tasks: "{{ 'read_from_virtualenv.yml' if bootstrap_virtualenv else _bootstrap_reading }}"
