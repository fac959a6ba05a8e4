---
- name: Bootstrap both clusters
  ansible.builtin.import_playbook: slipway.k8s.bootstrap

- name: Compare the two ways
  hosts: control-plane
  gather_facts: false
  tasks:
    - name: The results are the same, apart from the cluster, the time taken and the objects' attempts
      vars:
        blanks: {seconds: 0, cluster: null, objects: []}
        local_summary: "{{ hostvars.controller.bootstrap_summary }}"
      ansible.builtin.assert:
        that:
          - bootstrap_summary | map(attribute='status') | list == ['ready', 'ready', 'ready', 'ready']
          - bootstrap_summary | map('combine', blanks) | list == local_summary | map('combine', blanks) | list
          - >-
            bootstrap_summary | map(attribute='objects') | flatten | map(attribute='name') | list
            == local_summary | map(attribute='objects') | flatten | map(attribute='name') | list
      # The first check does not make the virtual environment.
      when: not ansible_check_mode
