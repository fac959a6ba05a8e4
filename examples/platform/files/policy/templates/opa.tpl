{{- $host := printf "opa.%s.svc" .Release.Namespace }}
{{- $authority := genCA "policy" 3650 }}
{{- $pair := genSignedCert $host nil (list $host) 3650 $authority }}
apiVersion: v1
kind: Secret
metadata:
  name: opa
stringData:
  tls.crt: {{ quote $pair.Cert }}
  tls.key: {{ quote $pair.Key }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: opa
data:
  admission.rego: {{ .Files.Get "admission.rego" | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: opa
spec:
  replicas: 1
  selector:
    matchLabels:
      app: opa
  template:
    metadata:
      labels:
        app: opa
    spec:
      containers:
        - name: opa
          image: openpolicyagent/opa:{{ .Chart.AppVersion }}
          args:
            - run
            - --server
            - --skip-version-check
            - --addr=:8443
            - --shutdown-wait-period=0
            - --tls-cert-file=/tls/tls.crt
            - --tls-private-key-file=/tls/tls.key
            - /rules/admission.rego
          readinessProbe:
            httpGet:
              scheme: HTTPS
              path: /health
              port: 8443
            periodSeconds: 1
            timeoutSeconds: 5
          volumeMounts:
            - name: tls
              mountPath: /tls
            - name: rules
              mountPath: /rules
      volumes:
        - name: tls
          secret:
            secretName: opa
        - name: rules
          configMap:
            name: opa
---
apiVersion: v1
kind: Service
metadata:
  name: opa
spec:
  selector:
    app: opa
  ports:
    - port: 443
      targetPort: 8443
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: policy
webhooks:
  - name: images.policy.example.org
    admissionReviewVersions: [v1]
    sideEffects: None
    namespaceSelector:
      matchLabels:
        policy: enforced
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments]
        operations: [CREATE, UPDATE]
    clientConfig:
      caBundle: {{ b64enc $authority.Cert }}
      service:
        namespace: {{ .Release.Namespace }}
        name: opa
        path: /v0/data/admission/review
