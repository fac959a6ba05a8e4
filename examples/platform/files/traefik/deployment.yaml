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
