global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

alerting:
  alertmanagers:
    - static_configs: [{targets: ["alertmanager:9093"]}]

scrape_configs:
  # One job for each app: the alerts and dashboards tell apps apart by it.
  - job_name: stream-miner
    # A compose service's name resolves to all its replicas, so --scale needs no change here.
    dns_sd_configs:
      - names: [worker, batch, view]
        type: A
        port: 8080
        refresh_interval: 10s
