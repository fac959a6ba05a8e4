---
# Ansible parses a rescue that it never enters. Skipped tasks would be printed, and would register their results.
- name: Parse the maintenance tasks without running them
  when: false
  block:
    - name: Do nothing, since a block needs a task
      ansible.builtin.debug:
  rescue:
    - name: Parse the maintenance tasks
      ansible.builtin.import_tasks: "{{ _node_maintenance_file_to_parse }}"
