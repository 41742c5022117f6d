# For `tiphys build` and `tiphys plan`. On a real hub, `tiphys cluster list -o yaml` writes such a file, with APIs too.
- name: production
  server: https://production.example.com
  version: v1.34.0
- name: staging
  server: https://staging.example.com
  version: v1.34.0
