apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-miner-batch
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: batch}
  template:
    metadata:
      labels: {app.kubernetes.io/component: batch}
    spec:
      containers:
        - name: stream-miner
          args: [batch]
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 4Gi} # --max-result-size, the snapshots and the process
