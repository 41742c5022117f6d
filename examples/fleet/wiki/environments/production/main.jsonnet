(import 'wiki.libsonnet') + { _config+:: { title: 'Wiki', replicas: 2 } }
