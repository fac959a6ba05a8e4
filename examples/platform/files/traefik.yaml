---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: traefik
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: traefik
rules:
  - apiGroups: [""]
    resources: [configmaps, namespaces, nodes, secrets, services]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io, networking.k8s.io]
    resources: [endpointslices, ingressclasses, ingresses]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: traefik
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: traefik
subjects:
  - kind: ServiceAccount
    name: traefik
    namespace: ingress
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: traefik
spec:
  controller: traefik.io/ingress-controller
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: traefik
spec:
  replicas: 2
  selector:
    matchLabels:
      app: traefik
  template:
    metadata:
      labels:
        app: traefik
    spec:
      serviceAccountName: traefik
      containers:
        - name: traefik
          image: traefik:v3.7.1
          args:
            - --global.checkNewVersion=false
            - --global.sendAnonymousUsage=false
            - --entryPoints.web.address=:8000
            # It goes on serving until kube-proxy has heard that it is leaving.
            - --entryPoints.web.transport.lifeCycle.requestAcceptGraceTimeout=3s
            - --providers.kubernetesIngress
            - --providers.providersThrottleDuration=200ms
            - --ping
          readinessProbe:
            httpGet:
              path: /ping
              port: 8080
            periodSeconds: 1
            timeoutSeconds: 5
            # It answers a moment before it has read the Ingresses.
            successThreshold: 3
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: traefik
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: traefik
---
apiVersion: v1
kind: Service
metadata:
  name: traefik
spec:
  type: NodePort
  selector:
    app: traefik
  ports:
    - port: 80
      targetPort: 8000
      nodePort: 30080
