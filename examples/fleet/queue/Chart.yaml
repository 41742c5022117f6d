apiVersion: v2
name: queue
description: A message queue with a generated password
version: 1.0.0
appVersion: "7.4"
kubeVersion: ">=1.30.0-0"
