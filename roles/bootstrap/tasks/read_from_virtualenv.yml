---
- name: Check the path
  ansible.builtin.import_tasks: virtualenv_path.yml

- name: Read from the virtual environment that the bootstrap made
  ansible.builtin.include_tasks:
    file: read_{{ _bootstrap_playbook }}.yml
    apply:
      vars:
        ansible_python_interpreter: "{{ bootstrap_virtualenv }}/bin/python"
