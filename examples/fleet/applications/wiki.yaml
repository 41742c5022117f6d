# An environment is chosen by its path...
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: wiki-production
spec:
  project: default
  source:
    repoURL: https://git.example.com/fleet.git
    targetRevision: main
    path: wiki/environments/production
  destination:
    name: production
    namespace: wiki
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
---
# ...or as for a Tanka plugin, though none is installed.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: wiki-staging
spec:
  project: default
  source:
    repoURL: https://git.example.com/fleet.git
    targetRevision: main
    path: wiki
    plugin:
      env:
        - name: TK_ENV
          value: staging
        - name: TK_TLA
          value: title=Drafts of $ARGOCD_APP_NAME
  destination:
    name: staging
    namespace: wiki
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
