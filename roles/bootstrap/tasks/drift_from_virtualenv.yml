---
- name: Check the path
  ansible.builtin.import_tasks: virtualenv_path.yml

- name: Compare from the virtual environment that the bootstrap made
  ansible.builtin.import_tasks: drift.yml
  vars:
    ansible_python_interpreter: "{{ bootstrap_virtualenv }}/bin/python"
