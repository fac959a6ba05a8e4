---
- name: Verify that the cluster is bare
  hosts: localhost
  gather_facts: false
  tasks:
    - name: No object and no record of the demo is there
      ansible.builtin.command: kubectl get namespaces,crds,deployments,configmaps,secrets --all-namespaces -o name
      register: found
      changed_when: false
      failed_when: "'namespace/default' not in found.stdout or found.stdout is search('shop|berths|worker|slipway')"
