---
- name: Show what is installed
  hosts: "{{ bootstrap_hosts | default('all' if groups['all'] else 'localhost') }}"
  gather_facts: false
  tasks:
    - name: Show what is installed
      ansible.builtin.import_role:
        name: slipway.k8s.bootstrap
        # The one task checks its arguments itself.
        rolespec_validate: false
      vars:
        _bootstrap_playbook: status
        _bootstrap_reading: status.yml
        _bootstrap_tasks: "{{ 'read_from_virtualenv.yml' if bootstrap_virtualenv else _bootstrap_reading }}"
