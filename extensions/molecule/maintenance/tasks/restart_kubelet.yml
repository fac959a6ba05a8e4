---
- name: See that the node is empty
  slipway.k8s.info:
    kind: Pod
    all_namespaces: true
    field_selectors: ["spec.nodeName={{ node_directory | basename }}"]
  delegate_to: localhost
  register: left
  failed_when: left.resources | length > 0

- name: Stop the kubelet
  ansible.builtin.file:
    path: "{{ node_directory }}/kubelet-off"
    state: touch
    mode: "0600"

- name: Wait until it has ended
  ansible.builtin.wait_for:
    path: "{{ node_directory }}/kubelet-runs"
    state: absent

- name: Start it again, and leave the waiting to the role
  ansible.builtin.file:
    path: "{{ node_directory }}/kubelet-off"
    state: absent
