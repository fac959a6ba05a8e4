---
- name: Stop the cluster for tests
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Stop the sandbox
      slipway.k8s.sandbox:
        kubeconfig: >-
          {{ sandbox_kubeconfig | default((lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') or '.') ~ '/kubeconfig') }}
        state: absent
