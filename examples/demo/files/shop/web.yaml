---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: app
          image: busybox:1.37
          command: [httpd, -f, -p, "8080", -h, /www]
          envFrom:
            - secretRef: {name: web}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
          volumeMounts:
            - {name: pages, mountPath: /www}
      volumes:
        - name: pages
          configMap: {name: web}
