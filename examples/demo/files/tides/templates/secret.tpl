{{- $existing := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  PASSWORD: {{ dig "data" "PASSWORD" (randAlphaNum 24 | b64enc) $existing | quote }}
