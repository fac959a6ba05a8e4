---
- name: Bootstrap
  hosts: "{{ bootstrap_hosts | default('all' if groups['all'] else 'localhost') }}"
  gather_facts: false
  roles:
    - slipway.k8s.bootstrap
