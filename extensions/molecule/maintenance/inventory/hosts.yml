---
all:
  vars:
    project: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"
    ansible_async_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}"
    traffic: "{{ ansible_async_dir }}/traffic"
  children:
    workers:
      # Neither name is a Node's, so each is found by its address.
      hosts:
        first:
          node_directory: "{{ lookup('ansible.builtin.env', 'SANDBOX_NODE_1') }}"
        second:
          node_directory: "{{ lookup('ansible.builtin.env', 'SANDBOX_NODE_2') }}"
      vars:
        ansible_connection: local
        ansible_python_interpreter: "{{ node_directory }}/python"
