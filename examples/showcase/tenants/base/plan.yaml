apiVersion: v1
kind: ConfigMap
metadata:
  name: plan
data:
  tier: standard
