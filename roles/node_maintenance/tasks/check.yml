---
- name: Check the variables
  ansible.builtin.fail:
    msg: "{{ _node_maintenance_faults | join(' ') }}"
  when: _node_maintenance_faults | length > 0

- name: Check that the maintenance tasks can be parsed
  ansible.builtin.include_tasks: parse.yml
  # An import cannot see a host's variables, but it can see a loop's.
  loop: ["{{ _node_maintenance_file }}"]
  loop_control:
    loop_var: _node_maintenance_file_to_parse

- name: Gather the host's names and addresses
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", platform, network]
  when: not node_maintenance_node and ansible_facts.all_ipv4_addresses is not defined

- name: Read the nodes
  slipway.k8s.info:
    cluster: "{{ node_maintenance_connection }}"
    kind: Node
    api_version: v1
  delegate_to: "{{ node_maintenance_delegate }}"
  become: "{{ node_maintenance_become }}"
  register: _node_maintenance_nodes

- name: Find the host's node
  ansible.builtin.fail:
    msg: >-
      {{ 'Several Nodes (' ~ _node_maintenance_matches | join(', ') ~ ') fit' if _node_maintenance_matches else 'No Node fits' }}
      {{ node_maintenance_node or _node_maintenance_host_names | join(', ') }}.
      Set node_maintenance_node for {{ inventory_hostname }} to its Node's name.
  when: _node_maintenance_matches | length != 1

- name: Check that no other node is down
  ansible.builtin.fail:
    msg: >-
      Another node is not Ready, or is still cordoned by an earlier drain: {{ _node_maintenance_down | join(', ') }}.
      If its maintenance has failed, run its host first, with --limit.
      If it is gone for good, name it in node_maintenance_ignore_nodes.
  when: _node_maintenance_down | length > 0

- name: Remember the node, since the tasks may change the host's facts
  ansible.builtin.set_fact:
    _node_maintenance_node_name: "{{ _node_maintenance_matches[0] }}"
