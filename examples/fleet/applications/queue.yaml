apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: queue-staging
spec:
  project: default
  source:
    repoURL: https://git.example.com/fleet.git
    targetRevision: main
    path: queue
    helm:
      releaseName: queue
      valueFiles: [clusters/staging.yaml]
  destination:
    name: staging
    namespace: queue
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions: [CreateNamespace=true]
