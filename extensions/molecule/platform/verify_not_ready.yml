---
- name: Verify the start
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Both nodes are NotReady
      ansible.builtin.command: kubectl get nodes --no-headers
      register: nodes
      changed_when: false
      failed_when: nodes.stdout_lines | select('search', ' NotReady ') | list | length != 2
