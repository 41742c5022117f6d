# Written by `cargo xtask manifests`.
---
apiVersion: v1
kind: Namespace
metadata:
  name: argocd
