---
_node_maintenance_file: "{{ [playbook_dir, node_maintenance_tasks] | path_join }}"
_node_maintenance_host_names: >-
  {{ ([inventory_hostname, ansible_host | default('')]
      + ['nodename', 'hostname', 'fqdn'] | select('in', ansible_facts) | map('extract', ansible_facts) | list
      + ansible_facts.all_ipv4_addresses | default([]) + ansible_facts.all_ipv6_addresses | default([]))
     | select | unique }}
_node_maintenance_node_names: "{{ _node_maintenance_nodes.resources | map(attribute='metadata.name') }}"
_node_maintenance_matches: >-
  {{ _node_maintenance_node_names | select('eq', node_maintenance_node) if node_maintenance_node
     else _node_maintenance_nodes.resources | slipway.k8s.matching_nodes(_node_maintenance_host_names) }}
_node_maintenance_down: >-
  {{ _node_maintenance_nodes.resources | slipway.k8s.nodes_down
     | reject('in', node_maintenance_ignore_nodes + _node_maintenance_matches) }}
_node_maintenance_run:
  node: "{{ _node_maintenance_nodes.resources | selectattr('metadata.name', 'eq', _node_maintenance_node_name) | first }}"
  take_over: "{{ node_maintenance_take_over }}"
  ignore_nodes: "{{ node_maintenance_ignore_nodes }}"
  wait_for_pods: "{{ node_maintenance_wait_for_pods }}"
  awaited: []
_node_maintenance_drain_options:
  - pod_selectors
  - force
  - delete_emptydir_data
  - grace_period
  - disable_eviction
  - restart_blocked
  - wait_for_replacements
  - wait_timeout
  - retry_timeout
  - concurrency
_node_maintenance_unknown_options: "{{ node_maintenance_drain | reject('in', _node_maintenance_drain_options) }}"
_node_maintenance_faults: >-
  {{ [
    'node_maintenance_tasks must name a file of tasks, and ' ~ _node_maintenance_file ~ ' is not a file.'
      if _node_maintenance_file is not file else '',
    'node_maintenance_drain does not take ' ~ _node_maintenance_unknown_options | join(', ') ~ '.'
      if _node_maintenance_unknown_options else '',
    'The names in node_maintenance_node and node_maintenance_ignore_nodes must be text; quote them, since YAML reads 1.10 as 1.1.'
      if ([node_maintenance_node] + node_maintenance_ignore_nodes) | select('number') | list else '',
    ansible_play_batch | length ~ ' hosts would be down at once. Set `serial: 1`, or raise node_maintenance_at_once.'
      if ansible_play_batch | length > node_maintenance_at_once | int else '',
  ] | select }}
