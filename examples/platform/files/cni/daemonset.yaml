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
