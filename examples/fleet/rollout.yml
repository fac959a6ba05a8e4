---
- name: Roll out to one cluster at a time, and stop at the first that fails
  hosts: staging:production
  serial: 1
  gather_facts: false
  roles:
    - slipway.k8s.bootstrap
