# Sends the alerts of prometheus/alerts.yml to pager.py. See docs/paging.md.
route:
  receiver: pager
  group_by: [alertname, job]
  routes:
    # One page for each signal, at once, and one notice when it is resolved.
    - matchers: ['alertname="StreamMinerSignal"']
      group_by: [job, key, id]
      group_wait: 0s
      group_interval: 5s
      repeat_interval: 4d # Alertmanager forgets what it has sent after five days
    - matchers: ['severity="info"']
      receiver: nobody

receivers:
  - name: pager
    # Put your own pager here, such as pagerduty_configs or opsgenie_configs.
    webhook_configs:
      - url: http://127.0.0.1:5001/
        send_resolved: true
  - name: nobody
