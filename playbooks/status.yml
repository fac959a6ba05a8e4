---
- name: Show what is installed
  hosts: "{{ bootstrap_hosts | default('all' if groups['all'] else 'localhost') }}"
  gather_facts: false
  tasks:
    - name: Show what is installed
      ansible.builtin.import_role:
        name: slipway.k8s.bootstrap
        tasks_from: status.yml
