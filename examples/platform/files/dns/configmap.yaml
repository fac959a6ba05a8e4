---
apiVersion: v1
kind: ConfigMap
metadata:
  name: coredns
  namespace: kube-system
data:
  # With no `forward`, it answers for the cluster alone.
  Corefile: |
    .:53 {
        errors
        ready
        kubernetes cluster.local in-addr.arpa
    }
