# Input for test_proof.py: each way in which the API server merges, defaults or rewrites a value.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: harbour, labels: {tier: port}}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: bare}}
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: pilot}
    automountServiceAccountToken: false
    secrets: [{name: log}, {name: chart}]
    imagePullSecrets: [{name: near}, {name: far}]
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: tides, annotations: {note: ""}, finalizers: [example.org/ebb, example.org/flow]}
    data: {high: "06:10", low: "", a.b: dotted}
    binaryData: {flag: AAEC}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: fixed}, immutable: true, data: {depth: "12"}}
  - {apiVersion: v1, kind: Secret, metadata: {name: log}, type: Opaque, data: {word: YWhveQ==}}
  - {apiVersion: v1, kind: Secret, metadata: {name: chart}, stringData: {word: ahoy}}
  - apiVersion: v1
    kind: Service
    metadata: {name: radio}
    spec:
      selector: {app: radio, band: vhf}
      ports:
        - {name: tcp, port: 53}
        - {name: udp, port: 53, protocol: UDP}
        - {name: web, port: 80, targetPort: web}
  - {apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None, selector: {app: store}}}
  - {apiVersion: v1, kind: Service, metadata: {name: away}, spec: {type: ExternalName, externalName: example.org}}
  - {apiVersion: v1, kind: ResourceQuota, metadata: {name: plain}, spec: {hard: {pods: "50", limits.memory: 8Gi}}}
  - {apiVersion: v1, kind: ResourceQuota, metadata: {name: rewritten}, spec: {hard: {cpu: 2000m, memory: 1024Mi}}}
  - {apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: [{type: Container, max: {cpu: "2"}}]}}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: hold}
    spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce, ReadOnlyMany], hostPath: {path: /srv/hold}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: cargo}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: radio, labels: {app: radio}}
    spec:
      replicas: 0
      strategy: {rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}}
      selector: {matchLabels: {app: radio}}
      template:
        metadata: {labels: {app: radio, band: vhf}}
        spec:
          nodeSelector: {deck: upper, side: port}
          tolerations: [{key: salt, operator: Exists}, {key: wind, value: high}]
          initContainers: [{name: tune, image: "tune:1"}, {name: warm, image: "warm:1"}]
          containers:
            - name: radio
              image: "radio:1"
              args: [--channel, "16"]
              env: [{name: CALL, value: MAYDAY}, {name: AGAIN, value: $(CALL)}]
              ports: [{name: web, containerPort: 80}, {containerPort: 80, protocol: UDP}]
              resources: {requests: {cpu: 100m, memory: 64Mi}}
              readinessProbe: {httpGet: {port: web}}
              volumeMounts: [{name: tides, mountPath: /tides}, {name: scratch, mountPath: /tmp}]
            - {name: relay, image: "relay:1", securityContext: {capabilities: {drop: [ALL]}}}
          volumes: [{name: tides, configMap: {name: tides}}, {name: scratch, emptyDir: {}}]
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: store}
    spec:
      serviceName: headless
      selector: {matchLabels: {app: store}}
      template: {metadata: {labels: {app: store}}, spec: {containers: [{name: store, image: "store:1"}]}}
      volumeClaimTemplates:
        - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: lookout}
    spec:
      selector: {matchExpressions: [{key: app, operator: In, values: [lookout, watch]}]}
      template: {metadata: {labels: {app: lookout}}, spec: {containers: [{name: lookout, image: "lookout:1"}]}}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: dredge}
    spec: {backoffLimit: 0, template: &once {spec: {restartPolicy: Never, containers: [{name: run, image: "run:1"}]}}}
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: bell}
    spec: {schedule: 0 * * * *, suspend: false, jobTemplate: {spec: {template: *once}}}
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: store}
    spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: store}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all}, spec: {minAvailable: 1, selector: {}}}
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: boom}
    spec: {podSelector: {}, policyTypes: [Ingress, Egress], ingress: [{}]}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: gate}
    spec:
      rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: radio, port: {name: web}}}}]}}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: pilot}
    rules: [{apiGroups: [""], resources: [pods, services], verbs: [get, list]}, {nonResourceURLs: [/a], verbs: [get]}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: pilot}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pilot}
    subjects: [{kind: ServiceAccount, name: pilot}, {kind: ServiceAccount, name: bare}]
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 10, description: First}
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: dry}, provisioner: dry, mountOptions: [ro]}
  - {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: helm}, spec: {holderIdentity: pilot}}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: customs}
    webhooks:
      - name: customs.example.org
        admissionReviewVersions: [v1]
        sideEffects: None
        clientConfig: {service: {namespace: harbour, name: customs}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: ferries.harbour.example.org}
    spec:
      group: harbour.example.org
      scope: Namespaced
      names: {kind: Ferry, plural: ferries, singular: ferry}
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
                    seats: {type: integer, default: 40}
                    speed: {type: number}
                    captain: {type: string, nullable: true}
                    route: {type: array, items: {type: string}, x-kubernetes-list-type: atomic}
                    flags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                    crew: {type: object, additionalProperties: {type: string}}
                    paint: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
                    extras: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    decks:
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [name, side]
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: {type: string}
                          side: {type: string, default: port}
                          cars: {type: integer}
  - apiVersion: harbour.example.org/v1
    kind: Ferry
    metadata: {name: lists}
    spec: {route: [here, there, here], flags: [red, blue, white]}
  - apiVersion: harbour.example.org/v1
    kind: Ferry
    metadata: {name: defaulted-key}
    spec: {decks: [{name: upper, side: port, cars: 4}, {name: upper, side: starboard}, {name: lower, cars: 0}]}
  - apiVersion: harbour.example.org/v1
    kind: Ferry
    metadata: {name: maps}
    spec: {crew: {cook: Ada, mate: Bo}, paint: {hull: black, funnel: red}}
  - apiVersion: harbour.example.org/v1
    kind: Ferry
    metadata: {name: loose}
    spec: {speed: 12.5, captain: null, extras: {bar: {open: true, menu: [{tea: 1}]}, "1": 1}}
  - {apiVersion: harbour.example.org/v1, kind: Ferry, metadata: {name: empty}, spec: {route: [], paint: {}}}
