---
- name: Install the first release
  hosts: localhost
  gather_facts: false
  vars_files: [vars/release_1.yml]
  roles:
    - slipway.k8s.bootstrap
