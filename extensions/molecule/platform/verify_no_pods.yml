---
- name: Verify the end
  hosts: localhost
  gather_facts: false
  tasks:
    - name: No pod is left
      ansible.builtin.command: kubectl get pods --all-namespaces -o name
      register: pods
      changed_when: false
      failed_when: pods.rc != 0 or pods.stdout != ''
