---
- name: Find the host's Python
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", python]

- name: Create the virtual environment
  ansible.builtin.command:
    argv: ["{{ ansible_facts.python.executable }}", -m, venv, "{{ bootstrap_virtualenv }}"]
    creates: "{{ bootstrap_virtualenv }}/bin/pip"
  register: bootstrap_virtualenv_creation

# The pip module would need `packaging` in the host's own Python, which is what this avoids.
- name: Install the Python libraries
  ansible.builtin.command:
    argv: "{{ [bootstrap_virtualenv ~ '/bin/python', '-m', 'pip', 'install'] + bootstrap_virtualenv_packages }}"
  register: bootstrap_virtualenv_installation
  changed_when: "'Successfully installed' in bootstrap_virtualenv_installation.stdout"
  when: not ansible_check_mode

- name: Roll out from the virtual environment, unless check mode has only pretended to make it
  ansible.builtin.import_tasks: rollout.yml
  vars:
    ansible_python_interpreter: "{{ bootstrap_virtualenv }}/bin/python"
  when: not (ansible_check_mode and bootstrap_virtualenv_creation is changed)
