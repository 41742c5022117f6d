image: redis
replicas: 1
# Empty means generated once, then kept.
password: ""
settings:
  maxmemory: 64mb
  maxmemory-policy: noeviction
