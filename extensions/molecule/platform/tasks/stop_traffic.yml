---
- name: Stop the requests
  ansible.builtin.file:
    path: "{{ traffic }}"
    state: absent

- name: See that none has failed
  ansible.builtin.async_status:
    jid: "{{ sender.ansible_job_id }}"
  register: sent
  until: sent is finished
  retries: 30
  delay: 1

- name: Show how many there were
  ansible.builtin.debug:
    var: sent.stdout
