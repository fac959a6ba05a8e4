---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: traefik
rules:
  - apiGroups: [""]
    resources: [configmaps, namespaces, nodes, secrets, services]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io, networking.k8s.io]
    resources: [endpointslices, ingressclasses, ingresses]
    verbs: [get, list, watch]
