---
argument_specs:
  main:
    short_description: Drain a host's node, run your tasks on it, and put it back to work
    description:
      - Run it in a play on the nodes, with C(serial). It talks to the cluster from the controller.
      - If your tasks fail, the node stays cordoned and the play stops.
    options:
      node_maintenance_tasks:
        description: The file with the tasks to run on the drained host, from the playbook's directory. It must be given.
        type: str
        default: ""
      node_maintenance_node:
        description: The host's Node. If empty, it is found by the host's names and addresses.
        type: str
        default: ""
      node_maintenance_drain:
        description: Options of M(slipway.k8s.drain), such as C(delete_emptydir_data).
        type: dict
        default: {}
      node_maintenance_connection:
        description: Connection options of the modules, such as C(kubeconfig) and C(context).
        type: raw
        default: {}
      node_maintenance_delegate:
        description: The host from which the API server is reached.
        type: str
        default: localhost
      node_maintenance_become:
        description: Whether to use C(become) on that host, as for a kubeconfig that only root may read.
        type: bool
        default: false
      node_maintenance_timeout:
        description: Seconds to wait for the API server, the kubelet and the node's pods after the tasks.
        type: float
        default: 600
      node_maintenance_at_once:
        description: The most hosts that the play may take at a time. Its C(serial) must be no higher.
        type: int
        default: 1
      node_maintenance_ignore_nodes:
        description: Nodes that may be down without stopping the role.
        type: list
        elements: str
        default: []
      node_maintenance_take_over:
        description: Continue although another run has marked the node, as after a run on another controller was killed.
        type: bool
        default: false
      node_maintenance_wait_for_pods:
        description: Wait until the pods that are tied to the node are ready again, before the next host is taken.
        type: bool
        default: true
