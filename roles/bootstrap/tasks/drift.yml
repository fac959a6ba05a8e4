---
- name: Read the cluster
  ansible.builtin.import_tasks: main.yml
  vars:
    _bootstrap_playbook: drift
    _bootstrap_tasks: "{{ 'read_from_virtualenv.yml' if bootstrap_virtualenv else 'read_drift.yml' }}"
