---
cluster_ready_connection: {}
cluster_ready_timeout: 300
cluster_ready_control_plane: auto
cluster_ready_components: []
cluster_ready_min_ready_seconds: 0
cluster_ready_nodes: 0
