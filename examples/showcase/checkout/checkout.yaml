apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  annotations:
    testbed.tiphys.dev/outcome: ready
spec:
  replicas: 2
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      containers:
        - name: checkout
          image: registry.example.com/checkout:3.1.0
---
apiVersion: v1
kind: Service
metadata:
  name: checkout
spec:
  selector: {app: checkout}
  ports: [{port: 80}]
