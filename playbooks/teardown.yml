---
- name: Tear down
  hosts: "{{ bootstrap_hosts | default('all' if groups['all'] else 'localhost') }}"
  gather_facts: false
  # With the default strategy, every cluster would wait at each task for the slowest.
  strategy: host_pinned
  roles:
    - role: slipway.k8s.bootstrap
      vars:
        # Not `bootstrap_state`, which the `present` in a file given with -e would override.
        _bootstrap_state: absent
