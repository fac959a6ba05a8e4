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
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: bridge-cni
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: bridge-cni
  template:
    metadata:
      labels:
        app: bridge-cni
    spec:
      hostNetwork: true
      tolerations:
        - operator: Exists
      containers:
        - name: install
          image: busybox:1
          command:
            - sh
            - -ec
            - |
              sed "s/PREFIX/${NODE_ADDRESS%.*}/g" /settings/bridge.conflist > /host/draft
              mv /host/draft /host/bridge.conflist
              trap exit TERM
              sleep 2147483647 & wait
          env:
            - name: NODE_ADDRESS
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
          volumeMounts:
            - name: settings
              mountPath: /settings
            - name: host
              mountPath: /host
      volumes:
        - name: settings
          configMap:
            name: bridge-cni
        - name: host
          hostPath:
            path: /var/lib/cni/net.d
