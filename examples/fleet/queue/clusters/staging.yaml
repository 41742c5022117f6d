settings:
  maxmemory: 32mb
