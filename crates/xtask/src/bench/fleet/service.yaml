apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  labels: {component: web}
data:
  service: @service@
  version: @version@
  edition: @edition@
---
apiVersion: v1
kind: Secret
metadata:
  name: web
data:
  greeting: YWhveQ==
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {component: web}
  ports:
    - {name: http, port: 80, targetPort: 8000}
    - {name: metrics, port: 9090, targetPort: 9090}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {component: web}
spec:
  replicas: 2
  selector:
    matchLabels: {component: web}
  template:
    metadata:
      labels: {component: web}
      annotations:
        example.com/edition: @edition@
    spec:
      serviceAccountName: web
      securityContext: {runAsNonRoot: true}
      containers:
        - name: web
          image: images.example.com/web:@version@
          args: [--settings=/etc/web]
          resources:
            requests: {cpu: 250m, memory: 64Mi}
          livenessProbe:
            tcpSocket: {port: 8000}
          volumeMounts:
            - {name: settings, mountPath: /etc/web}
      volumes:
        - name: settings
          configMap: {name: web}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: web
spec:
  podSelector:
    matchLabels: {component: web}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: 8000, protocol: TCP}
---
apiVersion: v1
kind: LimitRange
metadata:
  name: web
spec:
  limits:
    - type: Pod
      max: {memory: 1Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: web
spec:
  schedule: 17 3 * * *
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - {name: tidy, image: "images.example.com/tidy:1"}
