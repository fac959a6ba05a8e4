---
- name: Upgrade the shop to a version that crashes
  hosts: localhost
  gather_facts: false
  vars:
    project: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"
    ansible_async_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}"
    traffic: "{{ ansible_async_dir }}/traffic"
  tasks:
    - name: Start sending requests
      ansible.builtin.import_tasks: tasks/start_traffic.yml

    - name: Upgrade
      ansible.builtin.command:
        argv:
          - ansible-playbook
          - slipway.k8s.bootstrap
          - --extra-vars=@{{ project }}/examples/platform/cluster.yml
          - '--extra-vars={"shop_flags": ["--no-such-flag"]}'
      register: upgrade
      changed_when: true
      failed_when: false

    - name: See that no request has failed
      ansible.builtin.import_tasks: tasks/stop_traffic.yml

    - name: The upgrade was rolled back, and the message has the container's complaint
      ansible.builtin.assert:
        that:
          - upgrade.rc != 0
          - "'Restored Deployment shop/shop' in output"
          - "'exit code 1' in output and 'log: ' in output"
        fail_msg: "{{ output }}"
      vars:
        output: "{{ upgrade.stdout ~ upgrade.stderr }}"

- name: Look for drift
  ansible.builtin.import_playbook: slipway.k8s.drift
