---
- name: Render the add-ons
  hosts: "{{ bootstrap_hosts | default('all' if groups['all'] else 'localhost') }}"
  gather_facts: false
  tasks:
    - name: Render the add-ons
      ansible.builtin.import_role:
        name: slipway.k8s.bootstrap
        tasks_from: render.yml
