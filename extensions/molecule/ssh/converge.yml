---
- name: Bootstrap both clusters
  ansible.builtin.import_playbook: slipway.k8s.bootstrap

- name: Compare the two ways
  hosts: control-plane
  gather_facts: false
  tasks:
    - name: The results are the same, apart from the time taken
      ansible.builtin.assert:
        that:
          - bootstrap_summary | map(attribute='status') | list == ['ready', 'ready', 'ready', 'ready']
          - >-
            bootstrap_summary | map('combine', {'seconds': 0}) | list
            == hostvars.controller.bootstrap_summary | map('combine', {'seconds': 0}) | list
      # The first check does not make the virtual environment.
      when: not ansible_check_mode
