---
- name: Onboard two tenants
  hosts: localhost
  gather_facts: false
  vars:
    tenants_active:
      - {name: acme, replicas: 2, memory: 2048Mi}
      - {name: globex}
    tenants_timeout: 60
  tasks:
    - name: Run the role
      ansible.builtin.include_role:
        name: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"
