apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: application-reader
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dashboard
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: dashboard-reads-applications
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: application-reader
subjects:
  - kind: ServiceAccount
    name: dashboard
    namespace: platform
