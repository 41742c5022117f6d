apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "queue.labels" . | nindent 4 }}
stringData:
  password: {{ .Values.password | default (randAlphaNum 32) | quote }}
  redis.conf: |
    {{- range $name, $value := .Values.settings }}
    {{ $name }} {{ $value }}
    {{- end }}
