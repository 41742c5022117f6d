apiVersion: apps/v1
kind: Deployment
metadata:
  name: recommender
  annotations:
    testbed.tiphys.dev/outcome: fail
spec:
  replicas: 2
  selector:
    matchLabels: {app: recommender}
  template:
    metadata:
      labels: {app: recommender}
    spec:
      containers:
        - name: recommender
          image: registry.example.com/recommender:0.9.4
---
apiVersion: v1
kind: Service
metadata:
  name: recommender
spec:
  selector: {app: recommender}
  ports: [{port: 80}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: model
data:
  version: "12"
