---
replicas: 2
