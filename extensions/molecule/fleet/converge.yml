---
- name: Bootstrap a fleet
  hosts: clusters
  gather_facts: false
  tasks:
    - name: Bootstrap, and note which clusters fail
      block:
        - name: Bootstrap
          ansible.builtin.import_role:
            name: slipway.k8s.bootstrap
      rescue:
        - name: Keep the cause
          ansible.builtin.set_fact:
            cause: "{{ ansible_failed_result.msg }}"

- name: Compare the clusters
  hosts: healthy
  gather_facts: false
  tasks:
    - name: One failed with its cause, and the other finished
      ansible.builtin.assert:
        that:
          - hostvars.unreachable.cause is search('API server is not ready.*refused')
          - cause is undefined
          - bootstrap_summary[0].ready
