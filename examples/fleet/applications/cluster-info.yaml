apiVersion: config.projectsveltos.io/v1beta1
kind: ClusterProfile
metadata:
  name: cluster-info
spec:
  # Every cluster that has a Secret. A label of your own, such as env, would select fewer.
  clusterSelector:
    matchLabels:
      argocd.argoproj.io/secret-type: cluster
  syncMode: ContinuousWithDriftDetection
  policyRefs:
    - kind: ConfigMap
      name: cluster-info
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-info
  annotations:
    projectsveltos.io/template: "true"
data:
  info.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: cluster-info
      namespace: fleet-system
    data:
      name: {{ .Cluster.metadata.name | quote }}
