---
replicas: 1
image: nginx:1.27
