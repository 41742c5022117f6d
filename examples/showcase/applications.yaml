apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: showcase, namespace: argocd}
spec:
  sourceRepos: [https://git.example.com/showcase.git]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "", kind: Namespace}]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: search-production, namespace: argocd}
spec:
  project: showcase
  source: {repoURL: https://git.example.com/showcase.git, targetRevision: main, path: search}
  destination: {name: production, namespace: search}
  syncPolicy:
    syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: recommender-production, namespace: argocd}
spec:
  project: showcase
  source: {repoURL: https://git.example.com/showcase.git, targetRevision: main, path: recommender}
  destination: {name: production, namespace: recommender}
  syncPolicy:
    automated: {prune: true}
    syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: reports-staging, namespace: argocd}
spec:
  project: showcase
  source: {repoURL: https://git.example.com/showcase.git, targetRevision: main, path: reports}
  destination: {name: staging, namespace: reports}
  syncPolicy:
    automated: {prune: true}
    syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: ledger-production, namespace: argocd}
spec:
  project: showcase
  source: {repoURL: https://git.example.com/showcase.git, targetRevision: main, path: ledger}
  destination: {name: production, namespace: ledger}
  syncPolicy:
    automated: {prune: true}
    syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: checkout, namespace: argocd}
spec:
  generators:
    - list:
        elements: [{cluster: staging}, {cluster: production}]
  strategy:
    type: RollingSync
    rollingSync:
      steps:
        - matchExpressions: [{key: env, operator: In, values: [staging]}]
        - matchExpressions: [{key: env, operator: In, values: [production]}]
          maxUpdate: 1
  template:
    metadata:
      name: checkout-{{cluster}}
      labels: {env: "{{cluster}}"}
    spec:
      project: showcase
      source: {repoURL: https://git.example.com/showcase.git, targetRevision: main, path: checkout}
      destination: {name: "{{cluster}}", namespace: checkout}
      syncPolicy:
        syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: tenants, namespace: argocd}
spec:
  generators:
    - git:
        repoURL: https://git.example.com/showcase.git
        revision: main
        files: [{path: tenants/names.json}]
  template:
    metadata:
      name: tenant-{{name}}
    spec:
      project: showcase
      source: {repoURL: https://git.example.com/showcase.git, targetRevision: main, path: tenants/base}
      destination: {name: production, namespace: "tenant-{{name}}"}
      syncPolicy:
        automated: {prune: true}
        syncOptions: [CreateNamespace=true]
