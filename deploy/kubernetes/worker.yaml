apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-miner-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
    spec:
      containers:
        - name: stream-miner
          args: [worker]
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi} # 16 partitions with --max-keys small keys each
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stream-miner-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
