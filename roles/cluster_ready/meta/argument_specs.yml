---
argument_specs:
  main:
    short_description: Wait for the API server, the control plane and the nodes
    description:
      - The results of its steps are registered as C(cluster_ready_server_result), C(cluster_ready_kubeadm_result),
        C(cluster_ready_pods_result) and C(cluster_ready_nodes_result). The first that has failed says why the cluster is not ready.
    options:
      cluster_ready_connection:
        description: Connection options of the modules, such as C(kubeconfig) and C(context).
        type: raw
        default: {}
      cluster_ready_timeout:
        description: Seconds for each of the waits.
        type: float
        default: 300
      cluster_ready_control_plane:
        description:
          - Whether to expect control-plane pods in C(kube-system), as a boolean.
          - With V(auto), they are expected if the cluster has kubeadm's configuration or you name components. So k3s and
            managed clusters pass without them.
        type: raw
        default: auto
      cluster_ready_components:
        description:
          - The C(component) labels of those pods.
          - If empty, the API server, the controller manager and the scheduler, and etcd where kubeadm runs it.
        type: list
        elements: str
        default: []
      cluster_ready_min_ready_seconds:
        description: How long those pods must have been ready without a break.
        type: float
        default: 0
      cluster_ready_nodes:
        description: If it is not 0, wait until there are at least this many nodes and all are Ready. That needs a pod network.
        type: int
        default: 0
