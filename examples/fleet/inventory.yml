---
staging:
  hosts:
    staging-1:
  vars:
    stage: staging
production:
  hosts:
    production-1:
    production-2:
  vars:
    stage: production
