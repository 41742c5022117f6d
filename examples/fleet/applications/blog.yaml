apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: blog
spec:
  project: default
  source:
    repoURL: https://git.example.com/fleet.git
    targetRevision: main
    path: blog/staging
    kustomize:
      images:
        - nginx:1.27
  destination:
    name: staging
    namespace: blog
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
