---
- name: Upgrade to the second release
  hosts: localhost
  gather_facts: false
  vars_files: [vars/release_2.yml]
  roles:
    - slipway.k8s.bootstrap
  post_tasks:
    - name: One object was updated and one pruned
      ansible.builtin.assert:
        that:
          - bootstrap_summary | map(attribute='created') | list == [0, 0]
          - bootstrap_summary | map(attribute='updated') | list == [1, 0]
          - bootstrap_summary | map(attribute='pruned') | list == [1, 0]
