---
clusters:
  hosts:
    unreachable:
      bootstrap_connection:
        kubeconfig: "{{ lookup('env', 'UNREACHABLE_KUBECONFIG') }}"
      cluster_ready_timeout: 1
    healthy:
      bootstrap_connection:
        kubeconfig: "{{ lookup('env', 'KUBECONFIG') }}"
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    bootstrap_addons:
      - name: identity
        definition:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: cluster-{{ inventory_hostname }}
            labels: {scenario: fleet}
