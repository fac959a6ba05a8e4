apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  DATABASE_PASSWORD: {{ .Values.database.password | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      serviceAccountName: shop
      containers:
        - name: web
          image: {{ .Values.image }}
          env:
            - name: CLUSTER
              value: {{ .Values.global.cluster | quote }}
          envFrom:
            - secretRef:
                name: {{ .Release.Name }}
          readinessProbe:
            tcpSocket:
              port: 80
