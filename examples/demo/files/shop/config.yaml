---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  namespace: shop
data:
  index.html: <h1>Open for business</h1>
