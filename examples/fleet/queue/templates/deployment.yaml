apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "queue.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "queue.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "queue.labels" . | nindent 8 }}
      annotations:
        checksum/secret: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum | quote }}
    spec:
      containers:
        - name: queue
          image: {{ .Values.image }}:{{ .Chart.AppVersion }}
          args: [/etc/queue/redis.conf, --requirepass, $(PASSWORD)]
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ .Release.Name }}, key: password}
          volumeMounts:
            - {name: settings, mountPath: /etc/queue}
      volumes:
        - name: settings
          secret: {secretName: {{ .Release.Name }}}
