---
- name: Tear down
  hosts: "{{ bootstrap_hosts | default('all' if groups['all'] else 'localhost') }}"
  gather_facts: false
  roles:
    - role: slipway.k8s.bootstrap
      vars:
        # Not `bootstrap_state`, which the `present` in a file given with -e would override.
        bootstrap_teardown: true
