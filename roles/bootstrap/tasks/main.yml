---
- name: Choose the tasks
  ansible.builtin.include_tasks: "{{ 'report.yml' if bootstrap_report else _bootstrap_tasks }}"
