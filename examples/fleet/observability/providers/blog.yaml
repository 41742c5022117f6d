provider: blog
tools:
  - tool: prometheus
