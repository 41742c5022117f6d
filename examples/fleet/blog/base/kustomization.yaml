resources:
  - blog.yaml
labels:
  - pairs:
      app: blog
    includeSelectors: true
configMapGenerator:
  - name: pages
    literals:
      - index.html=Hello
