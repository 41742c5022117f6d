# Written by `cargo xtask manifests`.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: applications.argoproj.io
    app.kubernetes.io/part-of: argocd
  name: applications.argoproj.io
spec:
  group: argoproj.io
  names:
    kind: Application
    listKind: ApplicationList
    plural: applications
    shortNames:
    - app
    - apps
    singular: application
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.sync.status
      name: Sync Status
      type: string
    - jsonPath: .status.health.status
      name: Health Status
      type: string
    - jsonPath: .status.sync.revision
      name: Revision
      priority: 10
      type: string
    - jsonPath: .spec.project
      name: Project
      priority: 10
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Delivers manifests from a repository to a cluster.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          operation:
            description: Set this to request a sync. It is removed when the sync ends.
            properties:
              info:
                items:
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                  required:
                  - name
                  - value
                  type: object
                type: array
              initiatedBy:
                properties:
                  automated:
                    type: boolean
                  username:
                    type: string
                type: object
              retry:
                properties:
                  backoff:
                    properties:
                      duration:
                        type: string
                      factor:
                        format: int64
                        type: integer
                      maxDuration:
                        type: string
                    type: object
                  limit:
                    description: Negative for no limit.
                    format: int64
                    type: integer
                  refresh:
                    description: Retry with the newest revision.
                    type: boolean
                type: object
              sync:
                properties:
                  autoHealAttemptsCount:
                    format: int64
                    type: integer
                  dryRun:
                    type: boolean
                  manifests:
                    items:
                      type: string
                    type: array
                  prune:
                    type: boolean
                  resources:
                    description: Sync only these objects, without hooks.
                    items:
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  revision:
                    type: string
                  revisions:
                    items:
                      type: string
                    type: array
                  source:
                    properties:
                      chart:
                        description: The chart's name, for a Helm repository.
                        type: string
                      directory:
                        properties:
                          exclude:
                            type: string
                          include:
                            type: string
                          jsonnet:
                            properties:
                              extVars:
                                items:
                                  properties:
                                    code:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              libs:
                                items:
                                  type: string
                                type: array
                              tlas:
                                items:
                                  properties:
                                    code:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                            type: object
                          recurse:
                            type: boolean
                        type: object
                      helm:
                        properties:
                          apiVersions:
                            items:
                              type: string
                            type: array
                          fileParameters:
                            items:
                              properties:
                                name:
                                  type: string
                                path:
                                  type: string
                              type: object
                            type: array
                          ignoreMissingValueFiles:
                            type: boolean
                          kubeVersion:
                            type: string
                          namespace:
                            type: string
                          parameters:
                            items:
                              properties:
                                forceString:
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              type: object
                            type: array
                          passCredentials:
                            type: boolean
                          releaseName:
                            type: string
                          skipCrds:
                            type: boolean
                          skipSchemaValidation:
                            type: boolean
                          skipTests:
                            type: boolean
                          valueFiles:
                            items:
                              type: string
                            type: array
                          values:
                            type: string
                          valuesObject:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          version:
                            type: string
                        type: object
                      kustomize:
                        properties:
                          apiVersions:
                            items:
                              type: string
                            type: array
                          commonAnnotations:
                            additionalProperties:
                              type: string
                            type: object
                          commonAnnotationsEnvsubst:
                            type: boolean
                          commonLabels:
                            additionalProperties:
                              type: string
                            type: object
                          components:
                            items:
                              type: string
                            type: array
                          forceCommonAnnotations:
                            type: boolean
                          forceCommonLabels:
                            type: boolean
                          ignoreMissingComponents:
                            type: boolean
                          images:
                            items:
                              type: string
                            type: array
                          kubeVersion:
                            type: string
                          labelIncludeTemplates:
                            type: boolean
                          labelWithoutSelector:
                            type: boolean
                          namePrefix:
                            type: string
                          nameSuffix:
                            type: string
                          namespace:
                            type: string
                          patches:
                            items:
                              properties:
                                options:
                                  additionalProperties:
                                    type: boolean
                                  type: object
                                patch:
                                  type: string
                                path:
                                  type: string
                                target:
                                  properties:
                                    annotationSelector:
                                      type: string
                                    group:
                                      type: string
                                    kind:
                                      type: string
                                    labelSelector:
                                      type: string
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                    version:
                                      type: string
                                  type: object
                              type: object
                            type: array
                          replicas:
                            items:
                              properties:
                                count:
                                  x-kubernetes-int-or-string: true
                                name:
                                  type: string
                              required:
                              - name
                              - count
                              type: object
                            type: array
                          version:
                            type: string
                        type: object
                      name:
                        type: string
                      path:
                        description: A folder in the repository.
                        type: string
                      plugin:
                        properties:
                          env:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          name:
                            type: string
                          parameters:
                            items:
                              properties:
                                array:
                                  items:
                                    type: string
                                  type: array
                                map:
                                  additionalProperties:
                                    type: string
                                  type: object
                                name:
                                  type: string
                                string:
                                  type: string
                              type: object
                            type: array
                        type: object
                      ref:
                        description: Lets other sources read this one's files as $ref.
                        type: string
                      repoURL:
                        description: A Git repository, Helm repository or OCI registry.
                        type: string
                      targetRevision:
                        description: A branch, tag, commit, chart version or version
                          range. HEAD by default.
                        type: string
                    required:
                    - repoURL
                    type: object
                  sources:
                    items:
                      properties:
                        chart:
                          description: The chart's name, for a Helm repository.
                          type: string
                        directory:
                          properties:
                            exclude:
                              type: string
                            include:
                              type: string
                            jsonnet:
                              properties:
                                extVars:
                                  items:
                                    properties:
                                      code:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                libs:
                                  items:
                                    type: string
                                  type: array
                                tlas:
                                  items:
                                    properties:
                                      code:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                              type: object
                            recurse:
                              type: boolean
                          type: object
                        helm:
                          properties:
                            apiVersions:
                              items:
                                type: string
                              type: array
                            fileParameters:
                              items:
                                properties:
                                  name:
                                    type: string
                                  path:
                                    type: string
                                type: object
                              type: array
                            ignoreMissingValueFiles:
                              type: boolean
                            kubeVersion:
                              type: string
                            namespace:
                              type: string
                            parameters:
                              items:
                                properties:
                                  forceString:
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                type: object
                              type: array
                            passCredentials:
                              type: boolean
                            releaseName:
                              type: string
                            skipCrds:
                              type: boolean
                            skipSchemaValidation:
                              type: boolean
                            skipTests:
                              type: boolean
                            valueFiles:
                              items:
                                type: string
                              type: array
                            values:
                              type: string
                            valuesObject:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            version:
                              type: string
                          type: object
                        kustomize:
                          properties:
                            apiVersions:
                              items:
                                type: string
                              type: array
                            commonAnnotations:
                              additionalProperties:
                                type: string
                              type: object
                            commonAnnotationsEnvsubst:
                              type: boolean
                            commonLabels:
                              additionalProperties:
                                type: string
                              type: object
                            components:
                              items:
                                type: string
                              type: array
                            forceCommonAnnotations:
                              type: boolean
                            forceCommonLabels:
                              type: boolean
                            ignoreMissingComponents:
                              type: boolean
                            images:
                              items:
                                type: string
                              type: array
                            kubeVersion:
                              type: string
                            labelIncludeTemplates:
                              type: boolean
                            labelWithoutSelector:
                              type: boolean
                            namePrefix:
                              type: string
                            nameSuffix:
                              type: string
                            namespace:
                              type: string
                            patches:
                              items:
                                properties:
                                  options:
                                    additionalProperties:
                                      type: boolean
                                    type: object
                                  patch:
                                    type: string
                                  path:
                                    type: string
                                  target:
                                    properties:
                                      annotationSelector:
                                        type: string
                                      group:
                                        type: string
                                      kind:
                                        type: string
                                      labelSelector:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                      version:
                                        type: string
                                    type: object
                                type: object
                              type: array
                            replicas:
                              items:
                                properties:
                                  count:
                                    x-kubernetes-int-or-string: true
                                  name:
                                    type: string
                                required:
                                - name
                                - count
                                type: object
                              type: array
                            version:
                              type: string
                          type: object
                        name:
                          type: string
                        path:
                          description: A folder in the repository.
                          type: string
                        plugin:
                          properties:
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                            name:
                              type: string
                            parameters:
                              items:
                                properties:
                                  array:
                                    items:
                                      type: string
                                    type: array
                                  map:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  name:
                                    type: string
                                  string:
                                    type: string
                                type: object
                              type: array
                          type: object
                        ref:
                          description: Lets other sources read this one's files as
                            $ref.
                          type: string
                        repoURL:
                          description: A Git repository, Helm repository or OCI registry.
                          type: string
                        targetRevision:
                          description: A branch, tag, commit, chart version or version
                            range. HEAD by default.
                          type: string
                      required:
                      - repoURL
                      type: object
                    type: array
                  syncOptions:
                    items:
                      type: string
                    type: array
                  syncStrategy:
                    properties:
                      apply:
                        properties:
                          force:
                            type: boolean
                        type: object
                      hook:
                        properties:
                          force:
                            type: boolean
                        type: object
                    type: object
                type: object
            type: object
          spec:
            properties:
              destination:
                description: A cluster, by server or by name, and the namespace for
                  objects that name none.
                properties:
                  name:
                    type: string
                  namespace:
                    type: string
                  server:
                    type: string
                type: object
              ignoreDifferences:
                items:
                  properties:
                    group:
                      type: string
                    jqPathExpressions:
                      items:
                        type: string
                      type: array
                    jsonPointers:
                      items:
                        type: string
                      type: array
                    kind:
                      type: string
                    managedFieldsManagers:
                      items:
                        type: string
                      type: array
                    name:
                      type: string
                    namespace:
                      type: string
                  required:
                  - kind
                  type: object
                type: array
              info:
                items:
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                  required:
                  - name
                  - value
                  type: object
                type: array
              project:
                description: The AppProject whose rules apply.
                type: string
              revisionHistoryLimit:
                description: How many past syncs the status keeps. 10 by default.
                format: int64
                type: integer
              source:
                properties:
                  chart:
                    description: The chart's name, for a Helm repository.
                    type: string
                  directory:
                    properties:
                      exclude:
                        type: string
                      include:
                        type: string
                      jsonnet:
                        properties:
                          extVars:
                            items:
                              properties:
                                code:
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          libs:
                            items:
                              type: string
                            type: array
                          tlas:
                            items:
                              properties:
                                code:
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                        type: object
                      recurse:
                        type: boolean
                    type: object
                  helm:
                    properties:
                      apiVersions:
                        items:
                          type: string
                        type: array
                      fileParameters:
                        items:
                          properties:
                            name:
                              type: string
                            path:
                              type: string
                          type: object
                        type: array
                      ignoreMissingValueFiles:
                        type: boolean
                      kubeVersion:
                        type: string
                      namespace:
                        type: string
                      parameters:
                        items:
                          properties:
                            forceString:
                              type: boolean
                            name:
                              type: string
                            value:
                              type: string
                          type: object
                        type: array
                      passCredentials:
                        type: boolean
                      releaseName:
                        type: string
                      skipCrds:
                        type: boolean
                      skipSchemaValidation:
                        type: boolean
                      skipTests:
                        type: boolean
                      valueFiles:
                        items:
                          type: string
                        type: array
                      values:
                        type: string
                      valuesObject:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      version:
                        type: string
                    type: object
                  kustomize:
                    properties:
                      apiVersions:
                        items:
                          type: string
                        type: array
                      commonAnnotations:
                        additionalProperties:
                          type: string
                        type: object
                      commonAnnotationsEnvsubst:
                        type: boolean
                      commonLabels:
                        additionalProperties:
                          type: string
                        type: object
                      components:
                        items:
                          type: string
                        type: array
                      forceCommonAnnotations:
                        type: boolean
                      forceCommonLabels:
                        type: boolean
                      ignoreMissingComponents:
                        type: boolean
                      images:
                        items:
                          type: string
                        type: array
                      kubeVersion:
                        type: string
                      labelIncludeTemplates:
                        type: boolean
                      labelWithoutSelector:
                        type: boolean
                      namePrefix:
                        type: string
                      nameSuffix:
                        type: string
                      namespace:
                        type: string
                      patches:
                        items:
                          properties:
                            options:
                              additionalProperties:
                                type: boolean
                              type: object
                            patch:
                              type: string
                            path:
                              type: string
                            target:
                              properties:
                                annotationSelector:
                                  type: string
                                group:
                                  type: string
                                kind:
                                  type: string
                                labelSelector:
                                  type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                                version:
                                  type: string
                              type: object
                          type: object
                        type: array
                      replicas:
                        items:
                          properties:
                            count:
                              x-kubernetes-int-or-string: true
                            name:
                              type: string
                          required:
                          - name
                          - count
                          type: object
                        type: array
                      version:
                        type: string
                    type: object
                  name:
                    type: string
                  path:
                    description: A folder in the repository.
                    type: string
                  plugin:
                    properties:
                      env:
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      name:
                        type: string
                      parameters:
                        items:
                          properties:
                            array:
                              items:
                                type: string
                              type: array
                            map:
                              additionalProperties:
                                type: string
                              type: object
                            name:
                              type: string
                            string:
                              type: string
                          type: object
                        type: array
                    type: object
                  ref:
                    description: Lets other sources read this one's files as $ref.
                    type: string
                  repoURL:
                    description: A Git repository, Helm repository or OCI registry.
                    type: string
                  targetRevision:
                    description: A branch, tag, commit, chart version or version range.
                      HEAD by default.
                    type: string
                required:
                - repoURL
                type: object
              sourceHydrator:
                description: Stored, but refused by the controller.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              sources:
                description: Takes the place of source. Where two give the same object,
                  the later one wins.
                items:
                  properties:
                    chart:
                      description: The chart's name, for a Helm repository.
                      type: string
                    directory:
                      properties:
                        exclude:
                          type: string
                        include:
                          type: string
                        jsonnet:
                          properties:
                            extVars:
                              items:
                                properties:
                                  code:
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                            libs:
                              items:
                                type: string
                              type: array
                            tlas:
                              items:
                                properties:
                                  code:
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                          type: object
                        recurse:
                          type: boolean
                      type: object
                    helm:
                      properties:
                        apiVersions:
                          items:
                            type: string
                          type: array
                        fileParameters:
                          items:
                            properties:
                              name:
                                type: string
                              path:
                                type: string
                            type: object
                          type: array
                        ignoreMissingValueFiles:
                          type: boolean
                        kubeVersion:
                          type: string
                        namespace:
                          type: string
                        parameters:
                          items:
                            properties:
                              forceString:
                                type: boolean
                              name:
                                type: string
                              value:
                                type: string
                            type: object
                          type: array
                        passCredentials:
                          type: boolean
                        releaseName:
                          type: string
                        skipCrds:
                          type: boolean
                        skipSchemaValidation:
                          type: boolean
                        skipTests:
                          type: boolean
                        valueFiles:
                          items:
                            type: string
                          type: array
                        values:
                          type: string
                        valuesObject:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        version:
                          type: string
                      type: object
                    kustomize:
                      properties:
                        apiVersions:
                          items:
                            type: string
                          type: array
                        commonAnnotations:
                          additionalProperties:
                            type: string
                          type: object
                        commonAnnotationsEnvsubst:
                          type: boolean
                        commonLabels:
                          additionalProperties:
                            type: string
                          type: object
                        components:
                          items:
                            type: string
                          type: array
                        forceCommonAnnotations:
                          type: boolean
                        forceCommonLabels:
                          type: boolean
                        ignoreMissingComponents:
                          type: boolean
                        images:
                          items:
                            type: string
                          type: array
                        kubeVersion:
                          type: string
                        labelIncludeTemplates:
                          type: boolean
                        labelWithoutSelector:
                          type: boolean
                        namePrefix:
                          type: string
                        nameSuffix:
                          type: string
                        namespace:
                          type: string
                        patches:
                          items:
                            properties:
                              options:
                                additionalProperties:
                                  type: boolean
                                type: object
                              patch:
                                type: string
                              path:
                                type: string
                              target:
                                properties:
                                  annotationSelector:
                                    type: string
                                  group:
                                    type: string
                                  kind:
                                    type: string
                                  labelSelector:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    type: string
                                  version:
                                    type: string
                                type: object
                            type: object
                          type: array
                        replicas:
                          items:
                            properties:
                              count:
                                x-kubernetes-int-or-string: true
                              name:
                                type: string
                            required:
                            - name
                            - count
                            type: object
                          type: array
                        version:
                          type: string
                      type: object
                    name:
                      type: string
                    path:
                      description: A folder in the repository.
                      type: string
                    plugin:
                      properties:
                        env:
                          items:
                            properties:
                              name:
                                type: string
                              value:
                                type: string
                            required:
                            - name
                            - value
                            type: object
                          type: array
                        name:
                          type: string
                        parameters:
                          items:
                            properties:
                              array:
                                items:
                                  type: string
                                type: array
                              map:
                                additionalProperties:
                                  type: string
                                type: object
                              name:
                                type: string
                              string:
                                type: string
                            type: object
                          type: array
                      type: object
                    ref:
                      description: Lets other sources read this one's files as $ref.
                      type: string
                    repoURL:
                      description: A Git repository, Helm repository or OCI registry.
                      type: string
                    targetRevision:
                      description: A branch, tag, commit, chart version or version
                        range. HEAD by default.
                      type: string
                  required:
                  - repoURL
                  type: object
                type: array
              syncPolicy:
                properties:
                  automated:
                    properties:
                      allowEmpty:
                        description: Prune even when the source renders nothing.
                        type: boolean
                      enabled:
                        type: boolean
                      prune:
                        description: Delete objects that have left the source.
                        type: boolean
                      selfHeal:
                        description: Undo changes made in the cluster.
                        type: boolean
                    type: object
                  managedNamespaceMetadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  retry:
                    properties:
                      backoff:
                        properties:
                          duration:
                            type: string
                          factor:
                            format: int64
                            type: integer
                          maxDuration:
                            type: string
                        type: object
                      limit:
                        description: Negative for no limit.
                        format: int64
                        type: integer
                      refresh:
                        description: Retry with the newest revision.
                        type: boolean
                    type: object
                  syncOptions:
                    items:
                      type: string
                    type: array
                type: object
            required:
            - project
            - destination
            type: object
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - message
                  type: object
                type: array
              controllerNamespace:
                type: string
              health:
                properties:
                  lastTransitionTime:
                    format: date-time
                    type: string
                  message:
                    type: string
                  status:
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              history:
                items:
                  properties:
                    deployStartedAt:
                      format: date-time
                      type: string
                    deployedAt:
                      format: date-time
                      type: string
                    id:
                      format: int64
                      type: integer
                    initiatedBy:
                      properties:
                        automated:
                          type: boolean
                        username:
                          type: string
                      type: object
                    revision:
                      type: string
                    revisions:
                      items:
                        type: string
                      type: array
                    source:
                      properties:
                        chart:
                          description: The chart's name, for a Helm repository.
                          type: string
                        directory:
                          properties:
                            exclude:
                              type: string
                            include:
                              type: string
                            jsonnet:
                              properties:
                                extVars:
                                  items:
                                    properties:
                                      code:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                libs:
                                  items:
                                    type: string
                                  type: array
                                tlas:
                                  items:
                                    properties:
                                      code:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                              type: object
                            recurse:
                              type: boolean
                          type: object
                        helm:
                          properties:
                            apiVersions:
                              items:
                                type: string
                              type: array
                            fileParameters:
                              items:
                                properties:
                                  name:
                                    type: string
                                  path:
                                    type: string
                                type: object
                              type: array
                            ignoreMissingValueFiles:
                              type: boolean
                            kubeVersion:
                              type: string
                            namespace:
                              type: string
                            parameters:
                              items:
                                properties:
                                  forceString:
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                type: object
                              type: array
                            passCredentials:
                              type: boolean
                            releaseName:
                              type: string
                            skipCrds:
                              type: boolean
                            skipSchemaValidation:
                              type: boolean
                            skipTests:
                              type: boolean
                            valueFiles:
                              items:
                                type: string
                              type: array
                            values:
                              type: string
                            valuesObject:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            version:
                              type: string
                          type: object
                        kustomize:
                          properties:
                            apiVersions:
                              items:
                                type: string
                              type: array
                            commonAnnotations:
                              additionalProperties:
                                type: string
                              type: object
                            commonAnnotationsEnvsubst:
                              type: boolean
                            commonLabels:
                              additionalProperties:
                                type: string
                              type: object
                            components:
                              items:
                                type: string
                              type: array
                            forceCommonAnnotations:
                              type: boolean
                            forceCommonLabels:
                              type: boolean
                            ignoreMissingComponents:
                              type: boolean
                            images:
                              items:
                                type: string
                              type: array
                            kubeVersion:
                              type: string
                            labelIncludeTemplates:
                              type: boolean
                            labelWithoutSelector:
                              type: boolean
                            namePrefix:
                              type: string
                            nameSuffix:
                              type: string
                            namespace:
                              type: string
                            patches:
                              items:
                                properties:
                                  options:
                                    additionalProperties:
                                      type: boolean
                                    type: object
                                  patch:
                                    type: string
                                  path:
                                    type: string
                                  target:
                                    properties:
                                      annotationSelector:
                                        type: string
                                      group:
                                        type: string
                                      kind:
                                        type: string
                                      labelSelector:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                      version:
                                        type: string
                                    type: object
                                type: object
                              type: array
                            replicas:
                              items:
                                properties:
                                  count:
                                    x-kubernetes-int-or-string: true
                                  name:
                                    type: string
                                required:
                                - name
                                - count
                                type: object
                              type: array
                            version:
                              type: string
                          type: object
                        name:
                          type: string
                        path:
                          description: A folder in the repository.
                          type: string
                        plugin:
                          properties:
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                            name:
                              type: string
                            parameters:
                              items:
                                properties:
                                  array:
                                    items:
                                      type: string
                                    type: array
                                  map:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  name:
                                    type: string
                                  string:
                                    type: string
                                type: object
                              type: array
                          type: object
                        ref:
                          description: Lets other sources read this one's files as
                            $ref.
                          type: string
                        repoURL:
                          description: A Git repository, Helm repository or OCI registry.
                          type: string
                        targetRevision:
                          description: A branch, tag, commit, chart version or version
                            range. HEAD by default.
                          type: string
                      required:
                      - repoURL
                      type: object
                    sources:
                      items:
                        properties:
                          chart:
                            description: The chart's name, for a Helm repository.
                            type: string
                          directory:
                            properties:
                              exclude:
                                type: string
                              include:
                                type: string
                              jsonnet:
                                properties:
                                  extVars:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                type: boolean
                            type: object
                          helm:
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                type: string
                              namespace:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    forceString:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                type: boolean
                              releaseName:
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                items:
                                  type: string
                                type: array
                              values:
                                type: string
                              valuesObject:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                type: string
                            type: object
                          kustomize:
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - name
                                  - count
                                  type: object
                                type: array
                              version:
                                type: string
                            type: object
                          name:
                            type: string
                          path:
                            description: A folder in the repository.
                            type: string
                          plugin:
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: Lets other sources read this one's files
                              as $ref.
                            type: string
                          repoURL:
                            description: A Git repository, Helm repository or OCI
                              registry.
                            type: string
                          targetRevision:
                            description: A branch, tag, commit, chart version or version
                              range. HEAD by default.
                            type: string
                        required:
                        - repoURL
                        type: object
                      type: array
                  required:
                  - id
                  - deployedAt
                  type: object
                type: array
              observedAt:
                format: date-time
                type: string
              operationState:
                properties:
                  finishedAt:
                    format: date-time
                    type: string
                  message:
                    type: string
                  operation:
                    properties:
                      info:
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      initiatedBy:
                        properties:
                          automated:
                            type: boolean
                          username:
                            type: string
                        type: object
                      retry:
                        properties:
                          backoff:
                            properties:
                              duration:
                                type: string
                              factor:
                                format: int64
                                type: integer
                              maxDuration:
                                type: string
                            type: object
                          limit:
                            description: Negative for no limit.
                            format: int64
                            type: integer
                          refresh:
                            description: Retry with the newest revision.
                            type: boolean
                        type: object
                      sync:
                        properties:
                          autoHealAttemptsCount:
                            format: int64
                            type: integer
                          dryRun:
                            type: boolean
                          manifests:
                            items:
                              type: string
                            type: array
                          prune:
                            type: boolean
                          resources:
                            description: Sync only these objects, without hooks.
                            items:
                              properties:
                                group:
                                  type: string
                                kind:
                                  type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                              required:
                              - kind
                              - name
                              type: object
                            type: array
                          revision:
                            type: string
                          revisions:
                            items:
                              type: string
                            type: array
                          source:
                            properties:
                              chart:
                                description: The chart's name, for a Helm repository.
                                type: string
                              directory:
                                properties:
                                  exclude:
                                    type: string
                                  include:
                                    type: string
                                  jsonnet:
                                    properties:
                                      extVars:
                                        items:
                                          properties:
                                            code:
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                      libs:
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        items:
                                          properties:
                                            code:
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                    type: object
                                  recurse:
                                    type: boolean
                                type: object
                              helm:
                                properties:
                                  apiVersions:
                                    items:
                                      type: string
                                    type: array
                                  fileParameters:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        path:
                                          type: string
                                      type: object
                                    type: array
                                  ignoreMissingValueFiles:
                                    type: boolean
                                  kubeVersion:
                                    type: string
                                  namespace:
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        forceString:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    type: boolean
                                  releaseName:
                                    type: string
                                  skipCrds:
                                    type: boolean
                                  skipSchemaValidation:
                                    type: boolean
                                  skipTests:
                                    type: boolean
                                  valueFiles:
                                    items:
                                      type: string
                                    type: array
                                  values:
                                    type: string
                                  valuesObject:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  version:
                                    type: string
                                type: object
                              kustomize:
                                properties:
                                  apiVersions:
                                    items:
                                      type: string
                                    type: array
                                  commonAnnotations:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  commonAnnotationsEnvsubst:
                                    type: boolean
                                  commonLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  components:
                                    items:
                                      type: string
                                    type: array
                                  forceCommonAnnotations:
                                    type: boolean
                                  forceCommonLabels:
                                    type: boolean
                                  ignoreMissingComponents:
                                    type: boolean
                                  images:
                                    items:
                                      type: string
                                    type: array
                                  kubeVersion:
                                    type: string
                                  labelIncludeTemplates:
                                    type: boolean
                                  labelWithoutSelector:
                                    type: boolean
                                  namePrefix:
                                    type: string
                                  nameSuffix:
                                    type: string
                                  namespace:
                                    type: string
                                  patches:
                                    items:
                                      properties:
                                        options:
                                          additionalProperties:
                                            type: boolean
                                          type: object
                                        patch:
                                          type: string
                                        path:
                                          type: string
                                        target:
                                          properties:
                                            annotationSelector:
                                              type: string
                                            group:
                                              type: string
                                            kind:
                                              type: string
                                            labelSelector:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                            version:
                                              type: string
                                          type: object
                                      type: object
                                    type: array
                                  replicas:
                                    items:
                                      properties:
                                        count:
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - name
                                      - count
                                      type: object
                                    type: array
                                  version:
                                    type: string
                                type: object
                              name:
                                type: string
                              path:
                                description: A folder in the repository.
                                type: string
                              plugin:
                                properties:
                                  env:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  name:
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        array:
                                          items:
                                            type: string
                                          type: array
                                        map:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        string:
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              ref:
                                description: Lets other sources read this one's files
                                  as $ref.
                                type: string
                              repoURL:
                                description: A Git repository, Helm repository or
                                  OCI registry.
                                type: string
                              targetRevision:
                                description: A branch, tag, commit, chart version
                                  or version range. HEAD by default.
                                type: string
                            required:
                            - repoURL
                            type: object
                          sources:
                            items:
                              properties:
                                chart:
                                  description: The chart's name, for a Helm repository.
                                  type: string
                                directory:
                                  properties:
                                    exclude:
                                      type: string
                                    include:
                                      type: string
                                    jsonnet:
                                      properties:
                                        extVars:
                                          items:
                                            properties:
                                              code:
                                                type: boolean
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                        libs:
                                          items:
                                            type: string
                                          type: array
                                        tlas:
                                          items:
                                            properties:
                                              code:
                                                type: boolean
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                      type: object
                                    recurse:
                                      type: boolean
                                  type: object
                                helm:
                                  properties:
                                    apiVersions:
                                      items:
                                        type: string
                                      type: array
                                    fileParameters:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          path:
                                            type: string
                                        type: object
                                      type: array
                                    ignoreMissingValueFiles:
                                      type: boolean
                                    kubeVersion:
                                      type: string
                                    namespace:
                                      type: string
                                    parameters:
                                      items:
                                        properties:
                                          forceString:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        type: object
                                      type: array
                                    passCredentials:
                                      type: boolean
                                    releaseName:
                                      type: string
                                    skipCrds:
                                      type: boolean
                                    skipSchemaValidation:
                                      type: boolean
                                    skipTests:
                                      type: boolean
                                    valueFiles:
                                      items:
                                        type: string
                                      type: array
                                    values:
                                      type: string
                                    valuesObject:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    version:
                                      type: string
                                  type: object
                                kustomize:
                                  properties:
                                    apiVersions:
                                      items:
                                        type: string
                                      type: array
                                    commonAnnotations:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    commonAnnotationsEnvsubst:
                                      type: boolean
                                    commonLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    components:
                                      items:
                                        type: string
                                      type: array
                                    forceCommonAnnotations:
                                      type: boolean
                                    forceCommonLabels:
                                      type: boolean
                                    ignoreMissingComponents:
                                      type: boolean
                                    images:
                                      items:
                                        type: string
                                      type: array
                                    kubeVersion:
                                      type: string
                                    labelIncludeTemplates:
                                      type: boolean
                                    labelWithoutSelector:
                                      type: boolean
                                    namePrefix:
                                      type: string
                                    nameSuffix:
                                      type: string
                                    namespace:
                                      type: string
                                    patches:
                                      items:
                                        properties:
                                          options:
                                            additionalProperties:
                                              type: boolean
                                            type: object
                                          patch:
                                            type: string
                                          path:
                                            type: string
                                          target:
                                            properties:
                                              annotationSelector:
                                                type: string
                                              group:
                                                type: string
                                              kind:
                                                type: string
                                              labelSelector:
                                                type: string
                                              name:
                                                type: string
                                              namespace:
                                                type: string
                                              version:
                                                type: string
                                            type: object
                                        type: object
                                      type: array
                                    replicas:
                                      items:
                                        properties:
                                          count:
                                            x-kubernetes-int-or-string: true
                                          name:
                                            type: string
                                        required:
                                        - name
                                        - count
                                        type: object
                                      type: array
                                    version:
                                      type: string
                                  type: object
                                name:
                                  type: string
                                path:
                                  description: A folder in the repository.
                                  type: string
                                plugin:
                                  properties:
                                    env:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    name:
                                      type: string
                                    parameters:
                                      items:
                                        properties:
                                          array:
                                            items:
                                              type: string
                                            type: array
                                          map:
                                            additionalProperties:
                                              type: string
                                            type: object
                                          name:
                                            type: string
                                          string:
                                            type: string
                                        type: object
                                      type: array
                                  type: object
                                ref:
                                  description: Lets other sources read this one's
                                    files as $ref.
                                  type: string
                                repoURL:
                                  description: A Git repository, Helm repository or
                                    OCI registry.
                                  type: string
                                targetRevision:
                                  description: A branch, tag, commit, chart version
                                    or version range. HEAD by default.
                                  type: string
                              required:
                              - repoURL
                              type: object
                            type: array
                          syncOptions:
                            items:
                              type: string
                            type: array
                          syncStrategy:
                            properties:
                              apply:
                                properties:
                                  force:
                                    type: boolean
                                type: object
                              hook:
                                properties:
                                  force:
                                    type: boolean
                                type: object
                            type: object
                        type: object
                    type: object
                  phase:
                    type: string
                  retryCount:
                    format: int64
                    type: integer
                  startedAt:
                    format: date-time
                    type: string
                  syncResult:
                    properties:
                      managedNamespaceMetadata:
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            type: object
                        type: object
                      resources:
                        items:
                          properties:
                            group:
                              type: string
                            hookPhase:
                              type: string
                            hookType:
                              type: string
                            images:
                              items:
                                type: string
                              type: array
                            kind:
                              type: string
                            message:
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                            status:
                              type: string
                            syncPhase:
                              type: string
                            version:
                              type: string
                          required:
                          - group
                          - version
                          - kind
                          - namespace
                          - name
                          type: object
                        type: array
                      revision:
                        type: string
                      revisions:
                        items:
                          type: string
                        type: array
                      source:
                        properties:
                          chart:
                            description: The chart's name, for a Helm repository.
                            type: string
                          directory:
                            properties:
                              exclude:
                                type: string
                              include:
                                type: string
                              jsonnet:
                                properties:
                                  extVars:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                type: boolean
                            type: object
                          helm:
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                type: string
                              namespace:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    forceString:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                type: boolean
                              releaseName:
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                items:
                                  type: string
                                type: array
                              values:
                                type: string
                              valuesObject:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                type: string
                            type: object
                          kustomize:
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - name
                                  - count
                                  type: object
                                type: array
                              version:
                                type: string
                            type: object
                          name:
                            type: string
                          path:
                            description: A folder in the repository.
                            type: string
                          plugin:
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: Lets other sources read this one's files
                              as $ref.
                            type: string
                          repoURL:
                            description: A Git repository, Helm repository or OCI
                              registry.
                            type: string
                          targetRevision:
                            description: A branch, tag, commit, chart version or version
                              range. HEAD by default.
                            type: string
                        required:
                        - repoURL
                        type: object
                      sources:
                        items:
                          properties:
                            chart:
                              description: The chart's name, for a Helm repository.
                              type: string
                            directory:
                              properties:
                                exclude:
                                  type: string
                                include:
                                  type: string
                                jsonnet:
                                  properties:
                                    extVars:
                                      items:
                                        properties:
                                          code:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    libs:
                                      items:
                                        type: string
                                      type: array
                                    tlas:
                                      items:
                                        properties:
                                          code:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                  type: object
                                recurse:
                                  type: boolean
                              type: object
                            helm:
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                fileParameters:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      path:
                                        type: string
                                    type: object
                                  type: array
                                ignoreMissingValueFiles:
                                  type: boolean
                                kubeVersion:
                                  type: string
                                namespace:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      forceString:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                passCredentials:
                                  type: boolean
                                releaseName:
                                  type: string
                                skipCrds:
                                  type: boolean
                                skipSchemaValidation:
                                  type: boolean
                                skipTests:
                                  type: boolean
                                valueFiles:
                                  items:
                                    type: string
                                  type: array
                                values:
                                  type: string
                                valuesObject:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                version:
                                  type: string
                              type: object
                            kustomize:
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                commonAnnotations:
                                  additionalProperties:
                                    type: string
                                  type: object
                                commonAnnotationsEnvsubst:
                                  type: boolean
                                commonLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                                components:
                                  items:
                                    type: string
                                  type: array
                                forceCommonAnnotations:
                                  type: boolean
                                forceCommonLabels:
                                  type: boolean
                                ignoreMissingComponents:
                                  type: boolean
                                images:
                                  items:
                                    type: string
                                  type: array
                                kubeVersion:
                                  type: string
                                labelIncludeTemplates:
                                  type: boolean
                                labelWithoutSelector:
                                  type: boolean
                                namePrefix:
                                  type: string
                                nameSuffix:
                                  type: string
                                namespace:
                                  type: string
                                patches:
                                  items:
                                    properties:
                                      options:
                                        additionalProperties:
                                          type: boolean
                                        type: object
                                      patch:
                                        type: string
                                      path:
                                        type: string
                                      target:
                                        properties:
                                          annotationSelector:
                                            type: string
                                          group:
                                            type: string
                                          kind:
                                            type: string
                                          labelSelector:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                          version:
                                            type: string
                                        type: object
                                    type: object
                                  type: array
                                replicas:
                                  items:
                                    properties:
                                      count:
                                        x-kubernetes-int-or-string: true
                                      name:
                                        type: string
                                    required:
                                    - name
                                    - count
                                    type: object
                                  type: array
                                version:
                                  type: string
                              type: object
                            name:
                              type: string
                            path:
                              description: A folder in the repository.
                              type: string
                            plugin:
                              properties:
                                env:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                name:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      array:
                                        items:
                                          type: string
                                        type: array
                                      map:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      name:
                                        type: string
                                      string:
                                        type: string
                                    type: object
                                  type: array
                              type: object
                            ref:
                              description: Lets other sources read this one's files
                                as $ref.
                              type: string
                            repoURL:
                              description: A Git repository, Helm repository or OCI
                                registry.
                              type: string
                            targetRevision:
                              description: A branch, tag, commit, chart version or
                                version range. HEAD by default.
                              type: string
                          required:
                          - repoURL
                          type: object
                        type: array
                    required:
                    - revision
                    type: object
                required:
                - operation
                - phase
                - startedAt
                type: object
                x-kubernetes-map-type: atomic
              reconciledAt:
                format: date-time
                type: string
              resourceHealthSource:
                type: string
              resources:
                items:
                  properties:
                    group:
                      type: string
                    health:
                      properties:
                        lastTransitionTime:
                          format: date-time
                          type: string
                        message:
                          type: string
                        status:
                          type: string
                      type: object
                    hook:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    requiresDeletionConfirmation:
                      type: boolean
                    requiresPruning:
                      type: boolean
                    status:
                      type: string
                    syncWave:
                      format: int64
                      type: integer
                    version:
                      type: string
                  type: object
                type: array
              sourceHydrator:
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
              sourceType:
                type: string
              sourceTypes:
                items:
                  type: string
                type: array
              summary:
                properties:
                  externalURLs:
                    items:
                      type: string
                    type: array
                  images:
                    items:
                      type: string
                    type: array
                type: object
                x-kubernetes-map-type: atomic
              sync:
                properties:
                  comparedTo:
                    properties:
                      destination:
                        description: A cluster, by server or by name, and the namespace
                          for objects that name none.
                        properties:
                          name:
                            type: string
                          namespace:
                            type: string
                          server:
                            type: string
                        type: object
                      ignoreDifferences:
                        items:
                          properties:
                            group:
                              type: string
                            jqPathExpressions:
                              items:
                                type: string
                              type: array
                            jsonPointers:
                              items:
                                type: string
                              type: array
                            kind:
                              type: string
                            managedFieldsManagers:
                              items:
                                type: string
                              type: array
                            name:
                              type: string
                            namespace:
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                      source:
                        properties:
                          chart:
                            description: The chart's name, for a Helm repository.
                            type: string
                          directory:
                            properties:
                              exclude:
                                type: string
                              include:
                                type: string
                              jsonnet:
                                properties:
                                  extVars:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                type: boolean
                            type: object
                          helm:
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                type: string
                              namespace:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    forceString:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                type: boolean
                              releaseName:
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                items:
                                  type: string
                                type: array
                              values:
                                type: string
                              valuesObject:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                type: string
                            type: object
                          kustomize:
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - name
                                  - count
                                  type: object
                                type: array
                              version:
                                type: string
                            type: object
                          name:
                            type: string
                          path:
                            description: A folder in the repository.
                            type: string
                          plugin:
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: Lets other sources read this one's files
                              as $ref.
                            type: string
                          repoURL:
                            description: A Git repository, Helm repository or OCI
                              registry.
                            type: string
                          targetRevision:
                            description: A branch, tag, commit, chart version or version
                              range. HEAD by default.
                            type: string
                        required:
                        - repoURL
                        type: object
                      sources:
                        items:
                          properties:
                            chart:
                              description: The chart's name, for a Helm repository.
                              type: string
                            directory:
                              properties:
                                exclude:
                                  type: string
                                include:
                                  type: string
                                jsonnet:
                                  properties:
                                    extVars:
                                      items:
                                        properties:
                                          code:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    libs:
                                      items:
                                        type: string
                                      type: array
                                    tlas:
                                      items:
                                        properties:
                                          code:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                  type: object
                                recurse:
                                  type: boolean
                              type: object
                            helm:
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                fileParameters:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      path:
                                        type: string
                                    type: object
                                  type: array
                                ignoreMissingValueFiles:
                                  type: boolean
                                kubeVersion:
                                  type: string
                                namespace:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      forceString:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                passCredentials:
                                  type: boolean
                                releaseName:
                                  type: string
                                skipCrds:
                                  type: boolean
                                skipSchemaValidation:
                                  type: boolean
                                skipTests:
                                  type: boolean
                                valueFiles:
                                  items:
                                    type: string
                                  type: array
                                values:
                                  type: string
                                valuesObject:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                version:
                                  type: string
                              type: object
                            kustomize:
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                commonAnnotations:
                                  additionalProperties:
                                    type: string
                                  type: object
                                commonAnnotationsEnvsubst:
                                  type: boolean
                                commonLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                                components:
                                  items:
                                    type: string
                                  type: array
                                forceCommonAnnotations:
                                  type: boolean
                                forceCommonLabels:
                                  type: boolean
                                ignoreMissingComponents:
                                  type: boolean
                                images:
                                  items:
                                    type: string
                                  type: array
                                kubeVersion:
                                  type: string
                                labelIncludeTemplates:
                                  type: boolean
                                labelWithoutSelector:
                                  type: boolean
                                namePrefix:
                                  type: string
                                nameSuffix:
                                  type: string
                                namespace:
                                  type: string
                                patches:
                                  items:
                                    properties:
                                      options:
                                        additionalProperties:
                                          type: boolean
                                        type: object
                                      patch:
                                        type: string
                                      path:
                                        type: string
                                      target:
                                        properties:
                                          annotationSelector:
                                            type: string
                                          group:
                                            type: string
                                          kind:
                                            type: string
                                          labelSelector:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                          version:
                                            type: string
                                        type: object
                                    type: object
                                  type: array
                                replicas:
                                  items:
                                    properties:
                                      count:
                                        x-kubernetes-int-or-string: true
                                      name:
                                        type: string
                                    required:
                                    - name
                                    - count
                                    type: object
                                  type: array
                                version:
                                  type: string
                              type: object
                            name:
                              type: string
                            path:
                              description: A folder in the repository.
                              type: string
                            plugin:
                              properties:
                                env:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                name:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      array:
                                        items:
                                          type: string
                                        type: array
                                      map:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      name:
                                        type: string
                                      string:
                                        type: string
                                    type: object
                                  type: array
                              type: object
                            ref:
                              description: Lets other sources read this one's files
                                as $ref.
                              type: string
                            repoURL:
                              description: A Git repository, Helm repository or OCI
                                registry.
                              type: string
                            targetRevision:
                              description: A branch, tag, commit, chart version or
                                version range. HEAD by default.
                              type: string
                          required:
                          - repoURL
                          type: object
                        type: array
                    required:
                    - destination
                    type: object
                  revision:
                    type: string
                  revisions:
                    items:
                      type: string
                    type: array
                  status:
                    type: string
                required:
                - status
                type: object
                x-kubernetes-map-type: atomic
            type: object
        required:
        - metadata
        - spec
        title: Defined by Tiphys
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: applicationsets.argoproj.io
    app.kubernetes.io/part-of: argocd
  name: applicationsets.argoproj.io
spec:
  group: argoproj.io
  names:
    kind: ApplicationSet
    listKind: ApplicationSetList
    plural: applicationsets
    shortNames:
    - appset
    - appsets
    singular: applicationset
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Generates Applications from a template.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              applyNestedSelectors:
                type: boolean
              generators:
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              goTemplate:
                type: boolean
              goTemplateOptions:
                items:
                  type: string
                type: array
              ignoreApplicationDifferences:
                items:
                  properties:
                    jqPathExpressions:
                      items:
                        type: string
                      type: array
                    jsonPointers:
                      items:
                        type: string
                      type: array
                    name:
                      type: string
                  type: object
                type: array
              preservedFields:
                properties:
                  annotations:
                    items:
                      type: string
                    type: array
                  labels:
                    items:
                      type: string
                    type: array
                type: object
              strategy:
                properties:
                  deletionOrder:
                    type: string
                  rollingSync:
                    properties:
                      steps:
                        items:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                type: object
                              type: array
                            maxUpdate:
                              x-kubernetes-int-or-string: true
                          type: object
                        type: array
                    type: object
                  type:
                    type: string
                type: object
              syncPolicy:
                properties:
                  applicationsSync:
                    type: string
                  preserveResourcesOnDeletion:
                    type: boolean
                type: object
              template:
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      finalizers:
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                      name:
                        type: string
                      namespace:
                        type: string
                    type: object
                  spec:
                    properties:
                      destination:
                        description: A cluster, by server or by name, and the namespace
                          for objects that name none.
                        properties:
                          name:
                            type: string
                          namespace:
                            type: string
                          server:
                            type: string
                        type: object
                      ignoreDifferences:
                        items:
                          properties:
                            group:
                              type: string
                            jqPathExpressions:
                              items:
                                type: string
                              type: array
                            jsonPointers:
                              items:
                                type: string
                              type: array
                            kind:
                              type: string
                            managedFieldsManagers:
                              items:
                                type: string
                              type: array
                            name:
                              type: string
                            namespace:
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                      info:
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      project:
                        description: The AppProject whose rules apply.
                        type: string
                      revisionHistoryLimit:
                        description: How many past syncs the status keeps. 10 by default.
                        format: int64
                        type: integer
                      source:
                        properties:
                          chart:
                            description: The chart's name, for a Helm repository.
                            type: string
                          directory:
                            properties:
                              exclude:
                                type: string
                              include:
                                type: string
                              jsonnet:
                                properties:
                                  extVars:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                type: boolean
                            type: object
                          helm:
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                type: string
                              namespace:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    forceString:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                type: boolean
                              releaseName:
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                items:
                                  type: string
                                type: array
                              values:
                                type: string
                              valuesObject:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                type: string
                            type: object
                          kustomize:
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - name
                                  - count
                                  type: object
                                type: array
                              version:
                                type: string
                            type: object
                          name:
                            type: string
                          path:
                            description: A folder in the repository.
                            type: string
                          plugin:
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: Lets other sources read this one's files
                              as $ref.
                            type: string
                          repoURL:
                            description: A Git repository, Helm repository or OCI
                              registry.
                            type: string
                          targetRevision:
                            description: A branch, tag, commit, chart version or version
                              range. HEAD by default.
                            type: string
                        required:
                        - repoURL
                        type: object
                      sourceHydrator:
                        description: Stored, but refused by the controller.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      sources:
                        description: Takes the place of source. Where two give the
                          same object, the later one wins.
                        items:
                          properties:
                            chart:
                              description: The chart's name, for a Helm repository.
                              type: string
                            directory:
                              properties:
                                exclude:
                                  type: string
                                include:
                                  type: string
                                jsonnet:
                                  properties:
                                    extVars:
                                      items:
                                        properties:
                                          code:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    libs:
                                      items:
                                        type: string
                                      type: array
                                    tlas:
                                      items:
                                        properties:
                                          code:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                  type: object
                                recurse:
                                  type: boolean
                              type: object
                            helm:
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                fileParameters:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      path:
                                        type: string
                                    type: object
                                  type: array
                                ignoreMissingValueFiles:
                                  type: boolean
                                kubeVersion:
                                  type: string
                                namespace:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      forceString:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                passCredentials:
                                  type: boolean
                                releaseName:
                                  type: string
                                skipCrds:
                                  type: boolean
                                skipSchemaValidation:
                                  type: boolean
                                skipTests:
                                  type: boolean
                                valueFiles:
                                  items:
                                    type: string
                                  type: array
                                values:
                                  type: string
                                valuesObject:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                version:
                                  type: string
                              type: object
                            kustomize:
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                commonAnnotations:
                                  additionalProperties:
                                    type: string
                                  type: object
                                commonAnnotationsEnvsubst:
                                  type: boolean
                                commonLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                                components:
                                  items:
                                    type: string
                                  type: array
                                forceCommonAnnotations:
                                  type: boolean
                                forceCommonLabels:
                                  type: boolean
                                ignoreMissingComponents:
                                  type: boolean
                                images:
                                  items:
                                    type: string
                                  type: array
                                kubeVersion:
                                  type: string
                                labelIncludeTemplates:
                                  type: boolean
                                labelWithoutSelector:
                                  type: boolean
                                namePrefix:
                                  type: string
                                nameSuffix:
                                  type: string
                                namespace:
                                  type: string
                                patches:
                                  items:
                                    properties:
                                      options:
                                        additionalProperties:
                                          type: boolean
                                        type: object
                                      patch:
                                        type: string
                                      path:
                                        type: string
                                      target:
                                        properties:
                                          annotationSelector:
                                            type: string
                                          group:
                                            type: string
                                          kind:
                                            type: string
                                          labelSelector:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                          version:
                                            type: string
                                        type: object
                                    type: object
                                  type: array
                                replicas:
                                  items:
                                    properties:
                                      count:
                                        x-kubernetes-int-or-string: true
                                      name:
                                        type: string
                                    required:
                                    - name
                                    - count
                                    type: object
                                  type: array
                                version:
                                  type: string
                              type: object
                            name:
                              type: string
                            path:
                              description: A folder in the repository.
                              type: string
                            plugin:
                              properties:
                                env:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                name:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      array:
                                        items:
                                          type: string
                                        type: array
                                      map:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      name:
                                        type: string
                                      string:
                                        type: string
                                    type: object
                                  type: array
                              type: object
                            ref:
                              description: Lets other sources read this one's files
                                as $ref.
                              type: string
                            repoURL:
                              description: A Git repository, Helm repository or OCI
                                registry.
                              type: string
                            targetRevision:
                              description: A branch, tag, commit, chart version or
                                version range. HEAD by default.
                              type: string
                          required:
                          - repoURL
                          type: object
                        type: array
                      syncPolicy:
                        properties:
                          automated:
                            properties:
                              allowEmpty:
                                description: Prune even when the source renders nothing.
                                type: boolean
                              enabled:
                                type: boolean
                              prune:
                                description: Delete objects that have left the source.
                                type: boolean
                              selfHeal:
                                description: Undo changes made in the cluster.
                                type: boolean
                            type: object
                          managedNamespaceMetadata:
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                type: object
                            type: object
                          retry:
                            properties:
                              backoff:
                                properties:
                                  duration:
                                    type: string
                                  factor:
                                    format: int64
                                    type: integer
                                  maxDuration:
                                    type: string
                                type: object
                              limit:
                                description: Negative for no limit.
                                format: int64
                                type: integer
                              refresh:
                                description: Retry with the newest revision.
                                type: boolean
                            type: object
                          syncOptions:
                            items:
                              type: string
                            type: array
                        type: object
                    required:
                    - project
                    - destination
                    type: object
                required:
                - metadata
                - spec
                type: object
              templatePatch:
                type: string
            required:
            - generators
            - template
            type: object
          status:
            properties:
              applicationStatus:
                items:
                  properties:
                    application:
                      type: string
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    status:
                      type: string
                    step:
                      type: string
                    targetRevisions:
                      items:
                        type: string
                      type: array
                  required:
                  - application
                  - message
                  - status
                  - step
                  - targetRevisions
                  type: object
                type: array
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  type: object
                type: array
              health:
                properties:
                  lastTransitionTime:
                    format: date-time
                    type: string
                  message:
                    type: string
                  status:
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              resources:
                items:
                  properties:
                    group:
                      type: string
                    health:
                      properties:
                        lastTransitionTime:
                          format: date-time
                          type: string
                        message:
                          type: string
                        status:
                          type: string
                      type: object
                    hook:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    requiresDeletionConfirmation:
                      type: boolean
                    requiresPruning:
                      type: boolean
                    status:
                      type: string
                    syncWave:
                      format: int64
                      type: integer
                    version:
                      type: string
                  type: object
                type: array
              resourcesCount:
                format: int64
                type: integer
            type: object
        required:
        - metadata
        - spec
        title: Defined by Tiphys
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: appprojects.argoproj.io
    app.kubernetes.io/part-of: argocd
  name: appprojects.argoproj.io
spec:
  group: argoproj.io
  names:
    kind: AppProject
    listKind: AppProjectList
    plural: appprojects
    shortNames:
    - appproj
    - appprojs
    singular: appproject
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Limits what its Applications may read and where they may write.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              clusterResourceBlacklist:
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                  type: object
                type: array
              clusterResourceWhitelist:
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                  type: object
                type: array
              description:
                type: string
              destinationServiceAccounts:
                items:
                  properties:
                    defaultServiceAccount:
                      type: string
                    namespace:
                      type: string
                    server:
                      type: string
                  required:
                  - server
                  - defaultServiceAccount
                  type: object
                type: array
              destinations:
                description: Patterns of clusters and namespaces. One that starts
                  with ! denies.
                items:
                  description: A cluster, by server or by name, and the namespace
                    for objects that name none.
                  properties:
                    name:
                      type: string
                    namespace:
                      type: string
                    server:
                      type: string
                  type: object
                type: array
              namespaceResourceBlacklist:
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                  type: object
                type: array
              namespaceResourceWhitelist:
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                  type: object
                type: array
              orphanedResources:
                properties:
                  ignore:
                    items:
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                      type: object
                    type: array
                  warn:
                    type: boolean
                type: object
              permitOnlyProjectScopedClusters:
                type: boolean
              roles:
                items:
                  properties:
                    description:
                      type: string
                    groups:
                      items:
                        type: string
                      type: array
                    jwtTokens:
                      items:
                        properties:
                          exp:
                            format: int64
                            type: integer
                          iat:
                            format: int64
                            type: integer
                          id:
                            type: string
                        required:
                        - iat
                        type: object
                      type: array
                    name:
                      type: string
                    policies:
                      items:
                        type: string
                      type: array
                  required:
                  - name
                  type: object
                type: array
              signatureKeys:
                items:
                  properties:
                    keyID:
                      type: string
                  required:
                  - keyID
                  type: object
                type: array
              sourceNamespaces:
                description: Namespaces, besides the controller's own, whose Applications
                  may join this project.
                items:
                  type: string
                type: array
              sourceRepos:
                description: Patterns of repositories. One that starts with ! denies.
                items:
                  type: string
                type: array
              syncWindows:
                items:
                  properties:
                    andOperator:
                      type: boolean
                    applications:
                      items:
                        type: string
                      type: array
                    clusters:
                      items:
                        type: string
                      type: array
                    description:
                      type: string
                    duration:
                      type: string
                    kind:
                      description: allow or deny.
                      type: string
                    manualSync:
                      type: boolean
                    namespaces:
                      items:
                        type: string
                      type: array
                    schedule:
                      type: string
                    timeZone:
                      type: string
                  type: object
                type: array
            type: object
          status:
            properties:
              jwtTokensByRole:
                additionalProperties:
                  properties:
                    items:
                      items:
                        properties:
                          exp:
                            format: int64
                            type: integer
                          iat:
                            format: int64
                            type: integer
                          id:
                            type: string
                        required:
                        - iat
                        type: object
                      type: array
                  type: object
                type: object
                x-kubernetes-map-type: atomic
            type: object
        required:
        - metadata
        - spec
        title: Defined by Tiphys
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterprofiles.config.projectsveltos.io
spec:
  group: config.projectsveltos.io
  names:
    kind: ClusterProfile
    listKind: ClusterProfileList
    plural: clusterprofiles
    singular: clusterprofile
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.failureMessage
      name: Failure
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              clusterRefs:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              clusterSelector:
                description: A string such as env=prod, or matchLabels and matchExpressions.
                  An empty one selects nothing.
                x-kubernetes-preserve-unknown-fields: true
              continueOnConflict:
                type: boolean
              dependsOn:
                items:
                  type: string
                type: array
              driftExclusions:
                items:
                  properties:
                    paths:
                      items:
                        type: string
                      type: array
                    target:
                      properties:
                        annotationSelector:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - paths
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              helmCharts:
                items:
                  properties:
                    chartName:
                      type: string
                    chartVersion:
                      type: string
                    helmChartAction:
                      description: Install (the default) or Uninstall.
                      type: string
                    options:
                      properties:
                        dependencyUpdate:
                          description: Missing dependencies are always fetched.
                          type: boolean
                        disableHooks:
                          type: boolean
                        installOptions:
                          properties:
                            createNamespace:
                              type: boolean
                            replace:
                              description: Has no effect, since no release is stored.
                              type: boolean
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        skipCRDs:
                          type: boolean
                        skipSchemaValidation:
                          type: boolean
                        upgradeOptions:
                          properties:
                            maxHistory:
                              description: Has no effect, since no release is stored.
                              format: int64
                              type: integer
                            upgradeCRDs:
                              description: CRDs are always kept up to date.
                              type: boolean
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        wait:
                          description: The profile is Provisioned only once its objects
                            are healthy.
                          type: boolean
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    releaseName:
                      type: string
                    releaseNamespace:
                      type: string
                    repositoryName:
                      type: string
                    repositoryURL:
                      type: string
                    values:
                      type: string
                    valuesFrom:
                      items:
                        properties:
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          optional:
                            type: boolean
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  required:
                  - repositoryURL
                  - releaseName
                  - releaseNamespace
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              kustomizationRefs:
                items:
                  properties:
                    components:
                      items:
                        type: string
                      type: array
                    deploymentType:
                      type: string
                    force:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    optional:
                      type: boolean
                    path:
                      type: string
                    skipNamespaceCreation:
                      type: boolean
                    targetNamespace:
                      type: string
                    tier:
                      format: int64
                      type: integer
                    values:
                      additionalProperties:
                        type: string
                      type: object
                    valuesFrom:
                      items:
                        properties:
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          optional:
                            type: boolean
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  required:
                  - kind
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              maxUpdate:
                description: 'How many clusters are updated at a time: a number or
                  a percentage.'
                x-kubernetes-int-or-string: true
              patches:
                items:
                  properties:
                    patch:
                      type: string
                    target:
                      properties:
                        annotationSelector:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - patch
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              policyRefs:
                items:
                  properties:
                    deploymentType:
                      type: string
                    force:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    optional:
                      type: boolean
                    path:
                      type: string
                    skipNamespaceCreation:
                      type: boolean
                    tier:
                      format: int64
                      type: integer
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              stopMatchingBehavior:
                description: WithdrawPolicies (the default) or LeavePolicies.
                type: string
              syncMode:
                description: Continuous (the default), ContinuousWithDriftDetection,
                  OneTime or DryRun.
                type: string
              templateResourceRefs:
                items:
                  properties:
                    identifier:
                      type: string
                    ignoreStatusChanges:
                      type: boolean
                    optional:
                      type: boolean
                    resource:
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - resource
                  - identifier
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              tier:
                description: The lower one wins an object that two profiles want.
                  100 by default.
                format: int64
                type: integer
              validateHealths:
                items:
                  properties:
                    featureID:
                      type: string
                    group:
                      type: string
                    kind:
                      type: string
                    labelFilters:
                      items:
                        properties:
                          key:
                            type: string
                          operation:
                            type: string
                          value:
                            type: string
                        required:
                        - key
                        - operation
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    name:
                      type: string
                    namespace:
                      type: string
                    script:
                      description: Lua that defines evaluate(), which reads obj and
                        returns a table with healthy and message.
                      type: string
                    version:
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              failedClusters:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  type: object
                type: array
              failureMessage:
                type: string
              matchingClusters:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  type: object
                type: array
              updatedClusters:
                properties:
                  clusters:
                    items:
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                    type: array
                type: object
                x-kubernetes-map-type: atomic
              updatingClusters:
                properties:
                  clusters:
                    items:
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                    type: array
                type: object
                x-kubernetes-map-type: atomic
            type: object
        title: Defined by Tiphys
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.failureMessage
      name: Failure
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              clusterRefs:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              clusterSelector:
                description: A string such as env=prod, or matchLabels and matchExpressions.
                  An empty one selects nothing.
                x-kubernetes-preserve-unknown-fields: true
              continueOnConflict:
                type: boolean
              dependsOn:
                items:
                  type: string
                type: array
              driftExclusions:
                items:
                  properties:
                    paths:
                      items:
                        type: string
                      type: array
                    target:
                      properties:
                        annotationSelector:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - paths
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              helmCharts:
                items:
                  properties:
                    chartName:
                      type: string
                    chartVersion:
                      type: string
                    helmChartAction:
                      description: Install (the default) or Uninstall.
                      type: string
                    options:
                      properties:
                        dependencyUpdate:
                          description: Missing dependencies are always fetched.
                          type: boolean
                        disableHooks:
                          type: boolean
                        installOptions:
                          properties:
                            createNamespace:
                              type: boolean
                            replace:
                              description: Has no effect, since no release is stored.
                              type: boolean
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        skipCRDs:
                          type: boolean
                        skipSchemaValidation:
                          type: boolean
                        upgradeOptions:
                          properties:
                            maxHistory:
                              description: Has no effect, since no release is stored.
                              format: int64
                              type: integer
                            upgradeCRDs:
                              description: CRDs are always kept up to date.
                              type: boolean
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        wait:
                          description: The profile is Provisioned only once its objects
                            are healthy.
                          type: boolean
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    releaseName:
                      type: string
                    releaseNamespace:
                      type: string
                    repositoryName:
                      type: string
                    repositoryURL:
                      type: string
                    values:
                      type: string
                    valuesFrom:
                      items:
                        properties:
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          optional:
                            type: boolean
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  required:
                  - repositoryURL
                  - releaseName
                  - releaseNamespace
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              kustomizationRefs:
                items:
                  properties:
                    components:
                      items:
                        type: string
                      type: array
                    deploymentType:
                      type: string
                    force:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    optional:
                      type: boolean
                    path:
                      type: string
                    skipNamespaceCreation:
                      type: boolean
                    targetNamespace:
                      type: string
                    tier:
                      format: int64
                      type: integer
                    values:
                      additionalProperties:
                        type: string
                      type: object
                    valuesFrom:
                      items:
                        properties:
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          optional:
                            type: boolean
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  required:
                  - kind
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              maxUpdate:
                description: 'How many clusters are updated at a time: a number or
                  a percentage.'
                x-kubernetes-int-or-string: true
              patches:
                items:
                  properties:
                    patch:
                      type: string
                    target:
                      properties:
                        annotationSelector:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - patch
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              policyRefs:
                items:
                  properties:
                    deploymentType:
                      type: string
                    force:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    optional:
                      type: boolean
                    path:
                      type: string
                    skipNamespaceCreation:
                      type: boolean
                    tier:
                      format: int64
                      type: integer
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              stopMatchingBehavior:
                description: WithdrawPolicies (the default) or LeavePolicies.
                type: string
              syncMode:
                description: Continuous (the default), ContinuousWithDriftDetection,
                  OneTime or DryRun.
                type: string
              templateResourceRefs:
                items:
                  properties:
                    identifier:
                      type: string
                    ignoreStatusChanges:
                      type: boolean
                    optional:
                      type: boolean
                    resource:
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - resource
                  - identifier
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              tier:
                description: The lower one wins an object that two profiles want.
                  100 by default.
                format: int64
                type: integer
              validateHealths:
                items:
                  properties:
                    featureID:
                      type: string
                    group:
                      type: string
                    kind:
                      type: string
                    labelFilters:
                      items:
                        properties:
                          key:
                            type: string
                          operation:
                            type: string
                          value:
                            type: string
                        required:
                        - key
                        - operation
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    name:
                      type: string
                    namespace:
                      type: string
                    script:
                      description: Lua that defines evaluate(), which reads obj and
                        returns a table with healthy and message.
                      type: string
                    version:
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              failedClusters:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  type: object
                type: array
              failureMessage:
                type: string
              matchingClusters:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  type: object
                type: array
              updatedClusters:
                properties:
                  clusters:
                    items:
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                    type: array
                type: object
                x-kubernetes-map-type: atomic
              updatingClusters:
                properties:
                  clusters:
                    items:
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                    type: array
                type: object
                x-kubernetes-map-type: atomic
            type: object
        title: Defined by Tiphys
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: profiles.config.projectsveltos.io
spec:
  group: config.projectsveltos.io
  names:
    kind: Profile
    listKind: ProfileList
    plural: profiles
    singular: profile
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.failureMessage
      name: Failure
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              clusterRefs:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              clusterSelector:
                description: A string such as env=prod, or matchLabels and matchExpressions.
                  An empty one selects nothing.
                x-kubernetes-preserve-unknown-fields: true
              continueOnConflict:
                type: boolean
              dependsOn:
                items:
                  type: string
                type: array
              driftExclusions:
                items:
                  properties:
                    paths:
                      items:
                        type: string
                      type: array
                    target:
                      properties:
                        annotationSelector:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - paths
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              helmCharts:
                items:
                  properties:
                    chartName:
                      type: string
                    chartVersion:
                      type: string
                    helmChartAction:
                      description: Install (the default) or Uninstall.
                      type: string
                    options:
                      properties:
                        dependencyUpdate:
                          description: Missing dependencies are always fetched.
                          type: boolean
                        disableHooks:
                          type: boolean
                        installOptions:
                          properties:
                            createNamespace:
                              type: boolean
                            replace:
                              description: Has no effect, since no release is stored.
                              type: boolean
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        skipCRDs:
                          type: boolean
                        skipSchemaValidation:
                          type: boolean
                        upgradeOptions:
                          properties:
                            maxHistory:
                              description: Has no effect, since no release is stored.
                              format: int64
                              type: integer
                            upgradeCRDs:
                              description: CRDs are always kept up to date.
                              type: boolean
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        wait:
                          description: The profile is Provisioned only once its objects
                            are healthy.
                          type: boolean
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    releaseName:
                      type: string
                    releaseNamespace:
                      type: string
                    repositoryName:
                      type: string
                    repositoryURL:
                      type: string
                    values:
                      type: string
                    valuesFrom:
                      items:
                        properties:
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          optional:
                            type: boolean
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  required:
                  - repositoryURL
                  - releaseName
                  - releaseNamespace
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              kustomizationRefs:
                items:
                  properties:
                    components:
                      items:
                        type: string
                      type: array
                    deploymentType:
                      type: string
                    force:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    optional:
                      type: boolean
                    path:
                      type: string
                    skipNamespaceCreation:
                      type: boolean
                    targetNamespace:
                      type: string
                    tier:
                      format: int64
                      type: integer
                    values:
                      additionalProperties:
                        type: string
                      type: object
                    valuesFrom:
                      items:
                        properties:
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          optional:
                            type: boolean
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  required:
                  - kind
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              maxUpdate:
                description: 'How many clusters are updated at a time: a number or
                  a percentage.'
                x-kubernetes-int-or-string: true
              patches:
                items:
                  properties:
                    patch:
                      type: string
                    target:
                      properties:
                        annotationSelector:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - patch
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              policyRefs:
                items:
                  properties:
                    deploymentType:
                      type: string
                    force:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    optional:
                      type: boolean
                    path:
                      type: string
                    skipNamespaceCreation:
                      type: boolean
                    tier:
                      format: int64
                      type: integer
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              stopMatchingBehavior:
                description: WithdrawPolicies (the default) or LeavePolicies.
                type: string
              syncMode:
                description: Continuous (the default), ContinuousWithDriftDetection,
                  OneTime or DryRun.
                type: string
              templateResourceRefs:
                items:
                  properties:
                    identifier:
                      type: string
                    ignoreStatusChanges:
                      type: boolean
                    optional:
                      type: boolean
                    resource:
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - resource
                  - identifier
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              tier:
                description: The lower one wins an object that two profiles want.
                  100 by default.
                format: int64
                type: integer
              validateHealths:
                items:
                  properties:
                    featureID:
                      type: string
                    group:
                      type: string
                    kind:
                      type: string
                    labelFilters:
                      items:
                        properties:
                          key:
                            type: string
                          operation:
                            type: string
                          value:
                            type: string
                        required:
                        - key
                        - operation
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    name:
                      type: string
                    namespace:
                      type: string
                    script:
                      description: Lua that defines evaluate(), which reads obj and
                        returns a table with healthy and message.
                      type: string
                    version:
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              failedClusters:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  type: object
                type: array
              failureMessage:
                type: string
              matchingClusters:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  type: object
                type: array
              updatedClusters:
                properties:
                  clusters:
                    items:
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                    type: array
                type: object
                x-kubernetes-map-type: atomic
              updatingClusters:
                properties:
                  clusters:
                    items:
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                    type: array
                type: object
                x-kubernetes-map-type: atomic
            type: object
        title: Defined by Tiphys
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.failureMessage
      name: Failure
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              clusterRefs:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              clusterSelector:
                description: A string such as env=prod, or matchLabels and matchExpressions.
                  An empty one selects nothing.
                x-kubernetes-preserve-unknown-fields: true
              continueOnConflict:
                type: boolean
              dependsOn:
                items:
                  type: string
                type: array
              driftExclusions:
                items:
                  properties:
                    paths:
                      items:
                        type: string
                      type: array
                    target:
                      properties:
                        annotationSelector:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - paths
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              helmCharts:
                items:
                  properties:
                    chartName:
                      type: string
                    chartVersion:
                      type: string
                    helmChartAction:
                      description: Install (the default) or Uninstall.
                      type: string
                    options:
                      properties:
                        dependencyUpdate:
                          description: Missing dependencies are always fetched.
                          type: boolean
                        disableHooks:
                          type: boolean
                        installOptions:
                          properties:
                            createNamespace:
                              type: boolean
                            replace:
                              description: Has no effect, since no release is stored.
                              type: boolean
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        skipCRDs:
                          type: boolean
                        skipSchemaValidation:
                          type: boolean
                        upgradeOptions:
                          properties:
                            maxHistory:
                              description: Has no effect, since no release is stored.
                              format: int64
                              type: integer
                            upgradeCRDs:
                              description: CRDs are always kept up to date.
                              type: boolean
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        wait:
                          description: The profile is Provisioned only once its objects
                            are healthy.
                          type: boolean
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    releaseName:
                      type: string
                    releaseNamespace:
                      type: string
                    repositoryName:
                      type: string
                    repositoryURL:
                      type: string
                    values:
                      type: string
                    valuesFrom:
                      items:
                        properties:
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          optional:
                            type: boolean
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  required:
                  - repositoryURL
                  - releaseName
                  - releaseNamespace
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              kustomizationRefs:
                items:
                  properties:
                    components:
                      items:
                        type: string
                      type: array
                    deploymentType:
                      type: string
                    force:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    optional:
                      type: boolean
                    path:
                      type: string
                    skipNamespaceCreation:
                      type: boolean
                    targetNamespace:
                      type: string
                    tier:
                      format: int64
                      type: integer
                    values:
                      additionalProperties:
                        type: string
                      type: object
                    valuesFrom:
                      items:
                        properties:
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          optional:
                            type: boolean
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  required:
                  - kind
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              maxUpdate:
                description: 'How many clusters are updated at a time: a number or
                  a percentage.'
                x-kubernetes-int-or-string: true
              patches:
                items:
                  properties:
                    patch:
                      type: string
                    target:
                      properties:
                        annotationSelector:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - patch
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              policyRefs:
                items:
                  properties:
                    deploymentType:
                      type: string
                    force:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    optional:
                      type: boolean
                    path:
                      type: string
                    skipNamespaceCreation:
                      type: boolean
                    tier:
                      format: int64
                      type: integer
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              stopMatchingBehavior:
                description: WithdrawPolicies (the default) or LeavePolicies.
                type: string
              syncMode:
                description: Continuous (the default), ContinuousWithDriftDetection,
                  OneTime or DryRun.
                type: string
              templateResourceRefs:
                items:
                  properties:
                    identifier:
                      type: string
                    ignoreStatusChanges:
                      type: boolean
                    optional:
                      type: boolean
                    resource:
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - resource
                  - identifier
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              tier:
                description: The lower one wins an object that two profiles want.
                  100 by default.
                format: int64
                type: integer
              validateHealths:
                items:
                  properties:
                    featureID:
                      type: string
                    group:
                      type: string
                    kind:
                      type: string
                    labelFilters:
                      items:
                        properties:
                          key:
                            type: string
                          operation:
                            type: string
                          value:
                            type: string
                        required:
                        - key
                        - operation
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    name:
                      type: string
                    namespace:
                      type: string
                    script:
                      description: Lua that defines evaluate(), which reads obj and
                        returns a table with healthy and message.
                      type: string
                    version:
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              failedClusters:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  type: object
                type: array
              failureMessage:
                type: string
              matchingClusters:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  type: object
                type: array
              updatedClusters:
                properties:
                  clusters:
                    items:
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                    type: array
                type: object
                x-kubernetes-map-type: atomic
              updatingClusters:
                properties:
                  clusters:
                    items:
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                    type: array
                type: object
                x-kubernetes-map-type: atomic
            type: object
        title: Defined by Tiphys
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustersummaries.config.projectsveltos.io
spec:
  group: config.projectsveltos.io
  names:
    kind: ClusterSummary
    listKind: ClusterSummaryList
    plural: clustersummaries
    singular: clustersummary
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              clusterName:
                type: string
              clusterNamespace:
                type: string
              clusterType:
                type: string
              profileKind:
                type: string
              profileName:
                type: string
            required:
            - profileKind
            - profileName
            - clusterType
            - clusterNamespace
            - clusterName
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              changes:
                description: What a DryRun profile would do.
                items:
                  type: string
                type: array
              delivery:
                description: The inventory and the running sync, in the form of an
                  Application's.
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
              featureSummaries:
                description: The state, for each of Resources, Helm and Kustomize
                  that the profile uses.
                items:
                  properties:
                    failureMessage:
                      type: string
                    featureID:
                      type: string
                    hash:
                      type: string
                    lastAppliedTime:
                      format: date-time
                      type: string
                    status:
                      type: string
                  required:
                  - featureID
                  - status
                  type: object
                type: array
              message:
                description: What it waits for, or why it failed.
                type: string
              provisioned:
                description: What was last delivered in full.
                properties:
                  charts:
                    items:
                      properties:
                        chartVersion:
                          type: string
                        namespace:
                          type: string
                        releaseName:
                          type: string
                      required:
                      - releaseName
                      - namespace
                      - chartVersion
                      type: object
                    type: array
                  profileGeneration:
                    format: int64
                    type: integer
                  resources:
                    items:
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  revision:
                    type: string
                  time:
                    format: date-time
                    type: string
                required:
                - revision
                - profileGeneration
                - time
                type: object
                x-kubernetes-map-type: atomic
              state:
                type: string
              updating:
                description: It holds one of the turns that maxUpdate allows.
                type: boolean
            required:
            - state
            type: object
        title: Defined by Tiphys
        type: object
    served: true
    storage: false
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              clusterName:
                type: string
              clusterNamespace:
                type: string
              clusterType:
                type: string
              profileKind:
                type: string
              profileName:
                type: string
            required:
            - profileKind
            - profileName
            - clusterType
            - clusterNamespace
            - clusterName
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              changes:
                description: What a DryRun profile would do.
                items:
                  type: string
                type: array
              delivery:
                description: The inventory and the running sync, in the form of an
                  Application's.
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
              featureSummaries:
                description: The state, for each of Resources, Helm and Kustomize
                  that the profile uses.
                items:
                  properties:
                    failureMessage:
                      type: string
                    featureID:
                      type: string
                    hash:
                      type: string
                    lastAppliedTime:
                      format: date-time
                      type: string
                    status:
                      type: string
                  required:
                  - featureID
                  - status
                  type: object
                type: array
              message:
                description: What it waits for, or why it failed.
                type: string
              provisioned:
                description: What was last delivered in full.
                properties:
                  charts:
                    items:
                      properties:
                        chartVersion:
                          type: string
                        namespace:
                          type: string
                        releaseName:
                          type: string
                      required:
                      - releaseName
                      - namespace
                      - chartVersion
                      type: object
                    type: array
                  profileGeneration:
                    format: int64
                    type: integer
                  resources:
                    items:
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  revision:
                    type: string
                  time:
                    format: date-time
                    type: string
                required:
                - revision
                - profileGeneration
                - time
                type: object
                x-kubernetes-map-type: atomic
              state:
                type: string
              updating:
                description: It holds one of the turns that maxUpdate allows.
                type: boolean
            required:
            - state
            type: object
        title: Defined by Tiphys
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sveltosclusters.lib.projectsveltos.io
spec:
  group: lib.projectsveltos.io
  names:
    kind: SveltosCluster
    listKind: SveltosClusterList
    plural: sveltosclusters
    singular: sveltoscluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.ready
      name: Ready
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.failureMessage
      name: Failure
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              consecutiveFailureThreshold:
                format: uint32
                minimum: 0
                type: integer
              data:
                additionalProperties:
                  type: string
                description: For templates to read.
                type: object
              kubeconfigKeyName:
                type: string
              kubeconfigName:
                description: The Secret that holds the kubeconfig. NAME-sveltos-kubeconfig
                  by default.
                type: string
              paused:
                type: boolean
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              connectionStatus:
                description: Healthy or Down.
                type: string
              failureMessage:
                type: string
              ready:
                description: It has answered at least once.
                type: boolean
              version:
                type: string
            type: object
        title: Defined by Tiphys
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.ready
      name: Ready
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.failureMessage
      name: Failure
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              consecutiveFailureThreshold:
                format: uint32
                minimum: 0
                type: integer
              data:
                additionalProperties:
                  type: string
                description: For templates to read.
                type: object
              kubeconfigKeyName:
                type: string
              kubeconfigName:
                description: The Secret that holds the kubeconfig. NAME-sveltos-kubeconfig
                  by default.
                type: string
              paused:
                type: boolean
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              connectionStatus:
                description: Healthy or Down.
                type: string
              failureMessage:
                type: string
              ready:
                description: It has answered at least once.
                type: boolean
              version:
                type: string
            type: object
        title: Defined by Tiphys
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jsonnetsources.extension.projectsveltos.io
spec:
  group: extension.projectsveltos.io
  names:
    kind: JsonnetSource
    listKind: JsonnetSourceList
    plural: jsonnetsources
    singular: jsonnetsource
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.failureMessage
      name: Failure
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              kind:
                description: ConfigMap, Secret, GitRepository, OCIRepository or Bucket.
                type: string
              name:
                type: string
              namespace:
                description: The JsonnetSource's own by default.
                type: string
              path:
                description: The file to evaluate.
                type: string
              variables:
                additionalProperties:
                  type: string
                description: Text for std.extVar.
                type: object
            required:
            - kind
            - name
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              failureMessage:
                type: string
              resources:
                type: string
            type: object
        title: Defined by Tiphys
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.failureMessage
      name: Failure
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              kind:
                description: ConfigMap, Secret, GitRepository, OCIRepository or Bucket.
                type: string
              name:
                type: string
              namespace:
                description: The JsonnetSource's own by default.
                type: string
              path:
                description: The file to evaluate.
                type: string
              variables:
                additionalProperties:
                  type: string
                description: Text for std.extVar.
                type: object
            required:
            - kind
            - name
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              failureMessage:
                type: string
              resources:
                type: string
            type: object
        title: Defined by Tiphys
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  name: tiphys
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tiphys-argocd
rules:
- apiGroups:
  - '*'
  resources:
  - '*'
  verbs:
  - '*'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tiphys-argocd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tiphys-argocd
subjects:
- kind: ServiceAccount
  name: tiphys
  namespace: argocd
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: tiphys
  name: tiphys
spec:
  ports:
  - name: web
    port: 443
    targetPort: web
  selector:
    tiphys.dev/component: controller
---
apiVersion: v1
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/part-of: argocd
  name: argocd-cm
---
apiVersion: v1
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/part-of: argocd
  name: argocd-rbac-cm
---
apiVersion: v1
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/part-of: argocd
  name: argocd-ssh-known-hosts-cm
---
apiVersion: v1
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/part-of: argocd
  name: argocd-tls-certs-cm
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    app.kubernetes.io/part-of: argocd
  name: argocd-secret
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: tiphys
  name: tiphys
spec:
  replicas: 1
  selector:
    matchLabels:
      tiphys.dev/component: controller
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
    type: RollingUpdate
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: tiphys
      labels:
        app.kubernetes.io/name: tiphys
        tiphys.dev/component: controller
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  tiphys.dev/component: controller
              topologyKey: kubernetes.io/hostname
            weight: 100
      automountServiceAccountToken: false
      containers:
      - args:
        - serve
        - --namespace=$(POD_NAMESPACE)
        - --listen=0.0.0.0:8080
        - --metrics-listen=0.0.0.0:8082
        - --create-default-project
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.namespace
        - name: TIPHYS_CACHE
          value: /var/cache/tiphys
        image: tiphys.invalid/tiphys
        livenessProbe:
          failureThreshold: 5
          httpGet:
            path: /healthz
            port: web
            scheme: HTTPS
          periodSeconds: 30
          timeoutSeconds: 5
        name: tiphys
        ports:
        - containerPort: 8080
          name: web
          protocol: TCP
        - containerPort: 8082
          name: metrics
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /healthz
            port: web
            scheme: HTTPS
          periodSeconds: 10
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 300
          httpGet:
            path: /healthz
            port: web
            scheme: HTTPS
          periodSeconds: 2
          timeoutSeconds: 5
        volumeMounts:
        - mountPath: /var/cache/tiphys
          name: cache
        - mountPath: /tmp
          name: tmp
        - mountPath: /home/argocd/cmp-server/plugins
          name: plugins
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: token
          readOnly: true
      enableServiceLinks: false
      initContainers:
      - args:
        - share-cmp-server
        - /var/run/argocd
        image: tiphys.invalid/tiphys
        name: share-cmp-server
        resources:
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: /var/run/argocd
          name: var-files
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsGroup: 999
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: tiphys
      volumes:
      - emptyDir: {}
        name: cache
      - emptyDir: {}
        name: tmp
      - emptyDir: {}
        name: var-files
      - emptyDir: {}
        name: plugins
      - name: token
        projected:
          sources:
          - serviceAccountToken:
              expirationSeconds: 3600
              path: token
          - configMap:
              items:
              - key: ca.crt
                path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
                path: namespace
