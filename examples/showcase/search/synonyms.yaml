apiVersion: v1
kind: ConfigMap
metadata:
  name: synonyms
data:
  sofa: couch
