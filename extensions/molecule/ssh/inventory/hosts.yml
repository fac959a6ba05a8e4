---
all:
  hosts:
    controller:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
    control-plane:
      ansible_ssh_common_args: -F {{ lookup('env', 'SSH_CONFIG_FILE') }}
      ansible_host: sandbox
      ansible_become: true
      ansible_become_method: ansible.builtin.su
      ansible_become_user: keeper
      ansible_python_interpreter: /run/host/python/bin/python
      bootstrap_virtualenv: /run/host/keeper/venv
