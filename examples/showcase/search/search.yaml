apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
spec:
  replicas: 3
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
        - name: search
          image: registry.example.com/search:2.0.0
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: index
spec:
  replicas: 2
  selector:
    matchLabels: {app: index}
  template:
    metadata:
      labels: {app: index}
    spec:
      containers:
        - name: index
          image: registry.example.com/index:8.4.1
---
apiVersion: v1
kind: Service
metadata:
  name: search
spec:
  selector: {app: search}
  ports: [{port: 80}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: search
data:
  language: en
  pageSize: "20"
