---
- name: Verify that the webhook had its say
  hosts: localhost
  gather_facts: false
  tasks:
    - name: The resource bears the webhook's mark
      ansible.builtin.command: kubectl get berth south-quay -o jsonpath={.metadata.labels.admitted}
      register: mark
      changed_when: false
      failed_when: mark.stdout != 'late'
