---
- name: Start the requests
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the shop
      slipway.k8s.info:
        kind: Deployment
        namespace: shop
        name: shop
      register: shop

    - name: Start sending requests
      ansible.builtin.import_tasks: ../platform/tasks/start_traffic.yml

- name: Maintain each node
  hosts: workers
  gather_facts: false
  serial: 1
  roles:
    - role: slipway.k8s.node_maintenance
      node_maintenance_tasks: tasks/restart_kubelet.yml
      node_maintenance_timeout: 120
      node_maintenance_drain:
        restart_blocked: "{{ hostvars.localhost.shop.resources[0].spec.replicas == 1 }}"
        wait_timeout: 120

- name: End the requests
  hosts: localhost
  gather_facts: false
  tasks:
    - name: See that no request has failed
      ansible.builtin.import_tasks: ../platform/tasks/stop_traffic.yml
