---
- name: Offboard one tenant, and try an upgrade whose migration fails
  hosts: localhost
  gather_facts: false
  vars:
    role_under_test: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"
    tenants_timeout: 60
  tasks:
    - name: Offboard globex
      ansible.builtin.include_role:
        name: "{{ role_under_test }}"
      vars:
        tenants_offboarded: [globex]

    - name: Expect a failure
      block:
        - name: Upgrade acme
          ansible.builtin.include_role:
            name: "{{ role_under_test }}"
          vars:
            tenants_active: [{name: acme, replicas: 2, memory: 2048Mi}]
            tenants_version: "1.38"
            tenants_migration_annotations: {sandbox.slipway/state: failed}

        - name: Fail, since the upgrade has not
          ansible.builtin.fail:
      rescue:
        - name: Check that it was the migration that failed
          ansible.builtin.assert:
            that: "'Job tenant-acme/migrate-1-38' in ansible_failed_result.msg"
