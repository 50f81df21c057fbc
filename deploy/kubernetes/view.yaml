apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-miner-view
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: view}
  template:
    metadata:
      labels: {app.kubernetes.io/component: view}
    spec:
      containers:
        - name: stream-miner
          args: [view]
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 2Gi} # --table-memory and the process
---
# Inside the cluster only: the view has no login.
apiVersion: v1
kind: Service
metadata:
  name: stream-miner-view
spec:
  selector: {app.kubernetes.io/component: view}
  ports:
    - {name: http, port: 80, targetPort: http}
