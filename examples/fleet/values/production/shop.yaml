---
replicas: 3
