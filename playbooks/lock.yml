---
- name: Lock what the add-ons fetch
  hosts: "{{ bootstrap_hosts | default('all' if groups['all'] else 'localhost') }}"
  gather_facts: false
  tasks:
    - name: Lock what the add-ons fetch
      ansible.builtin.import_role:
        name: slipway.k8s.bootstrap
        tasks_from: lock.yml
