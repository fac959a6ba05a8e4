---
- name: Check the path
  ansible.builtin.import_tasks: virtualenv_path.yml

- name: Find the host's Python
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", python]

- name: Create the virtual environment
  ansible.builtin.command:
    argv: ["{{ ansible_facts.python.executable }}", -m, venv, "{{ bootstrap_virtualenv }}"]
    creates: "{{ bootstrap_virtualenv }}/bin/pip"
  register: _bootstrap_creation

# The pip module would need `packaging` in the host's own Python, and the virtual environment is meant to avoid that.
- name: Install the Python libraries
  ansible.builtin.command:
    argv: "{{ [bootstrap_virtualenv ~ '/bin/python', '-m', 'pip', 'install'] + bootstrap_virtualenv_packages }}"
    expand_argument_vars: false
  register: _bootstrap_installation
  changed_when: "'Successfully installed' in _bootstrap_installation.stdout"
  when: not ansible_check_mode

- name: Say what check mode leaves out
  ansible.builtin.debug:
    msg: The add-ons are not checked, because {{ bootstrap_virtualenv }} does not exist yet.
  when: ansible_check_mode and _bootstrap_creation is changed

- name: Roll out from the virtual environment
  ansible.builtin.import_tasks: rollout.yml
  vars:
    ansible_python_interpreter: "{{ bootstrap_virtualenv }}/bin/python"
  when: not (ansible_check_mode and _bootstrap_creation is changed)
