apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop-staging
  finalizers:
    - resources-finalizer.argocd.argoproj.io
spec:
  project: default
  source:
    repoURL: https://git.example.com/fleet.git
    targetRevision: main
    path: shop
    directory:
      recurse: true
      include: "{base,staging}/*"
  destination:
    name: staging
    namespace: shop
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop-production
  annotations:
    # A commit reaches production only after staging is Synced and Healthy with it.
    tiphys.dev/depends-on: shop-staging
  finalizers:
    - resources-finalizer.argocd.argoproj.io
spec:
  project: default
  source:
    repoURL: https://git.example.com/fleet.git
    targetRevision: main
    path: shop
    directory:
      recurse: true
      include: "{base,production}/*"
  destination:
    name: production
    namespace: shop
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
