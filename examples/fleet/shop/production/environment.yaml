apiVersion: v1
kind: ConfigMap
metadata:
  name: environment
data:
  payments: live
