# One Application for each cluster, each provider, and each tool that the provider asks for.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: observability
spec:
  goTemplate: true
  goTemplateOptions:
    - missingkey=error
  generators:
    - matrix:
        generators:
          # Every cluster that has a Secret, which leaves out the hub.
          - clusters:
              selector:
                matchLabels:
                  argocd.argoproj.io/secret-type: cluster
          - git:
              repoURL: https://git.example.com/fleet.git
              revision: main
              files:
                - path: observability/providers/*.yaml
          - list:
              elementsYaml: "{{ .tools | toJson }}"
  template:
    metadata:
      name: "{{ .tool }}-{{ .provider }}-{{ .nameNormalized }}"
      labels:
        provider: "{{ .provider }}"
        tool: "{{ .tool }}"
    spec:
      project: default
      source:
        repoURL: https://git.example.com/fleet.git
        targetRevision: main
        path: "observability/tools/{{ .tool }}"
      destination:
        server: "{{ .server }}"
        namespace: "observability-{{ .provider }}"
      syncPolicy:
        automated:
          prune: true
          selfHeal: true
        syncOptions:
          - CreateNamespace=true
