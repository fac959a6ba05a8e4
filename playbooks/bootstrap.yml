---
- name: Bootstrap
  hosts: "{{ bootstrap_hosts | default('all' if groups['all'] else 'localhost') }}"
  gather_facts: false
  # With the default strategy, every cluster would wait at each task for the slowest.
  strategy: host_pinned
  roles:
    - slipway.k8s.bootstrap
