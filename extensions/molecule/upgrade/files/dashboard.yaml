---
apiVersion: v1
kind: ConfigMap
metadata:
  name: dashboard
data:
  colour: blue
