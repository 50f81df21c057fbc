apiVersion: 1
providers:
  - name: stream-miner
    type: file
    options:
      path: /etc/grafana/dashboards
