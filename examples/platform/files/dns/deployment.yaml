---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coredns
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: coredns
  template:
    metadata:
      labels:
        app: coredns
    spec:
      serviceAccountName: coredns
      containers:
        - name: coredns
          image: registry.k8s.io/coredns/coredns:v1.8.4
          args: [-conf, /etc/coredns/Corefile]
          readinessProbe:
            httpGet:
              path: /ready
              port: 8181
            periodSeconds: 1
          volumeMounts:
            - name: settings
              mountPath: /etc/coredns
      volumes:
        - name: settings
          configMap:
            name: coredns
