provider: shop
tools:
  - tool: grafana
  - tool: prometheus
