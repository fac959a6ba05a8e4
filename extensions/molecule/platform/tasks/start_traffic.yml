---
- name: Send requests through Traefik, in the background
  ansible.builtin.command:
    argv:
      - "{{ ansible_playbook_python }}"
      - "{{ project }}/tests/sandbox/traffic.py"
      - http://10.200.1.1:30080/
      - "{{ traffic }}"
  async: 600
  poll: 0
  register: sender
  changed_when: false

- name: Wait for the first answer
  ansible.builtin.wait_for:
    path: "{{ traffic }}"
    sleep: 0
