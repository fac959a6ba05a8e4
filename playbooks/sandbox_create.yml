---
- name: Start a cluster for tests
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Start the sandbox
      slipway.k8s.sandbox:
        kubeconfig: >-
          {{ sandbox_kubeconfig | default((lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') or '.') ~ '/kubeconfig') }}
        kubernetes_version: "{{ sandbox_kubernetes_version | default(omit) }}"
        nodes: "{{ sandbox_nodes | default(omit) }}"
      register: sandbox

    - name: Say how to reach it
      ansible.builtin.debug:
        msg: >-
          Kubernetes {{ sandbox.kubernetes_version }} runs with KUBECONFIG={{ sandbox.kubeconfig }}.
          Its nodes are simulated: pods report a status, but no container runs.
      when: sandbox.server is defined
