---
# The custom resource stands before its definition: the order of objects does not matter.
apiVersion: v1
kind: List
items:
  - apiVersion: harbour.example.org/v1
    kind: Berth
    metadata:
      name: north-quay
    spec:
      metres: 120
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: berths.harbour.example.org
    spec:
      group: harbour.example.org
      scope: Cluster
      names: {kind: Berth, plural: berths}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    metres: {type: integer, minimum: 1}
