---
- name: Verify the cluster that could be reached
  hosts: healthy
  gather_facts: false
  tasks:
    - name: It has its own object, and not that of the other
      ansible.builtin.command: kubectl get configmaps --selector scenario=fleet -o name
      register: found
      changed_when: false
      failed_when: found.stdout != 'configmap/cluster-healthy'
