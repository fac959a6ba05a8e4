---
# Gives each node's pods addresses from the node's own /24, on a bridge that the node has already.
apiVersion: v1
kind: ConfigMap
metadata:
  name: bridge-cni
  namespace: kube-system
data:
  bridge.conflist: |
    {
      "cniVersion": "0.4.0",
      "name": "sandbox",
      "plugins": [{
        "type": "bridge",
        "bridge": "sandbox0",
        "hairpinMode": true,
        "ipam": {
          "type": "host-local",
          "ranges": [[{"subnet": "PREFIX.0/24", "gateway": "PREFIX.1"}]],
          "routes": [{"dst": "10.200.0.0/16"}, {"dst": "10.96.0.0/16"}]
        }
      }]
    }
