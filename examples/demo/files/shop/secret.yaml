---
apiVersion: v1
kind: Secret
metadata:
  name: web
  namespace: shop
stringData:
  password: only-for-the-demo
