---
apiVersion: v1
kind: ConfigMap
metadata:
  name: legacy
data:
  colour: blue
