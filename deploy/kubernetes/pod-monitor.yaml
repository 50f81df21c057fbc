# For the Prometheus Operator, which ignores annotations. Add it to `resources` if you run that.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: stream-miner
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: stream-miner}
  podMetricsEndpoints:
    - {port: http, interval: 15s}
