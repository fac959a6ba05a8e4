---
- name: Remove the add-ons
  ansible.builtin.import_tasks: main.yml
  vars:
    # Not `bootstrap_state`, which the `present` in a file given with -e would override.
    _bootstrap_state: absent
