resources:
  - ../base
replicas:
  - name: blog
    count: 1
# The ConfigMap's name follows its content, so a change here rolls the Deployment.
configMapGenerator:
  - name: pages
    behavior: merge
    literals:
      - index.html=Hello from staging
