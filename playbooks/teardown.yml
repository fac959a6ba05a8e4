---
- name: Tear down
  hosts: "{{ bootstrap_hosts | default('all' if groups['all'] else 'localhost') }}"
  gather_facts: false
  # With the default strategy, every cluster would wait at each task for the slowest.
  strategy: host_pinned
  tasks:
    - name: Tear down
      ansible.builtin.import_role:
        name: slipway.k8s.bootstrap
        tasks_from: teardown
  post_tasks:
    - name: Say that tags select no add-ons
      ansible.builtin.debug:
        msg: Nothing was done, because tags do not select add-ons. Use -e bootstrap_only=NAME instead of --tags.
      when: bootstrap_summary is not defined and 'all' not in ansible_run_tags
      tags: [always]
