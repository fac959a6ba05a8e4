---
argument_specs:
  main:
    short_description: Wait for the API server, the control plane and the nodes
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
          - With V(auto) they are expected where the cluster has kubeadm's configuration, or components are named.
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
        description: Unless 0, wait until there are this many nodes and all are Ready, which takes a CNI.
        type: int
        default: 0
