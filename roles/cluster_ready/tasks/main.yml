---
- name: Wait for the API server
  slipway.k8s.wait:
    cluster: "{{ cluster_ready_connection }}"
    readyz: true
    wait_timeout: "{{ cluster_ready_timeout }}"
  register: cluster_ready_server_result

- name: Look for kubeadm's configuration
  slipway.k8s.wait:
    cluster: "{{ cluster_ready_connection }}"
    kind: ConfigMap
    namespace: kube-system
    name: kubeadm-config
    state: present
    min_count: 0
    return_resources: true
    wait_timeout: "{{ cluster_ready_timeout }}"
  register: cluster_ready_kubeadm_result
  # Someone who may not read kube-system could not see its pods either.
  failed_when: cluster_ready_kubeadm_result is failed and cluster_ready_kubeadm_result.reason | default('') != 'Forbidden'

- name: Wait for the control-plane pods
  slipway.k8s.wait:
    cluster: "{{ cluster_ready_connection }}"
    namespace: kube-system
    label_selectors: ["component={{ _cluster_ready_component }}"]
    min_ready_seconds: "{{ cluster_ready_min_ready_seconds }}"
    wait_timeout: "{{ cluster_ready_timeout }}"
  register: cluster_ready_pods_result
  loop: >-
    {{ cluster_ready_kubeadm_result.resources | default([])
       | slipway.k8s.control_plane_components(cluster_ready_control_plane, cluster_ready_components) }}
  loop_control:
    loop_var: _cluster_ready_component

- name: Wait for the nodes
  slipway.k8s.wait:
    cluster: "{{ cluster_ready_connection }}"
    kind: Node
    min_count: "{{ cluster_ready_nodes }}"
    wait_timeout: "{{ cluster_ready_timeout }}"
  register: cluster_ready_nodes_result
  when: cluster_ready_nodes | int > 0
