apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: workers
spec:
  project: default
  source:
    repoURL: https://git.example.com/fleet.git
    targetRevision: main
    path: workers
    directory:
      jsonnet:
        libs: [lib]
        extVars:
          - name: application
            value: $ARGOCD_APP_NAME
        tlas:
          - name: queues
            value: "{ mail: 1, orders: 2 }"
            code: true
  destination:
    name: staging
    namespace: workers
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
