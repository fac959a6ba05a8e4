---
node_maintenance_tasks: ""
node_maintenance_node: ""
node_maintenance_drain: {}
node_maintenance_connection: {}
node_maintenance_delegate: localhost
node_maintenance_become: false
node_maintenance_timeout: 600
node_maintenance_at_once: 1
node_maintenance_ignore_nodes: []
node_maintenance_take_over: false
node_maintenance_wait_for_pods: true
