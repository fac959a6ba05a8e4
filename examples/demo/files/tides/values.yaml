---
replicas: 1
