---
# Ansible gives the path of an interpreter to the host's shell unquoted.
- name: Check the path of the virtual environment
  ansible.builtin.assert:
    that: bootstrap_virtualenv is match('/[\w./+@-]+\Z')
    fail_msg: bootstrap_virtualenv must be an absolute path of letters, digits and the characters ./+@_-
    quiet: true
