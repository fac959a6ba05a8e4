---
# Each has a `name`, and may have `replicas` and a `memory` quota.
tenants_active: []
# The names of those whose namespace and data are to be deleted.
tenants_offboarded: []

tenants_image: busybox
tenants_version: "1.37"
# For the pod of the migration. The molecule scenario makes it fail through these.
tenants_migration_annotations: {}
tenants_timeout: 300
