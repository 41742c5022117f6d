# A hook: it runs after each sync, once everything else is healthy.
apiVersion: batch/v1
kind: Job
metadata:
  name: smoke-test
  annotations:
    argocd.argoproj.io/hook: PostSync
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: fetch
          image: busybox:1.37
          command: [wget, --spider, http://web]
