# promtool test rules deploy/prometheus/alerts.test.yml
# In each case the job `bad` must fire and the job `fine`, which comes close, must not.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: the last worker goes, but not one that is replaced
    interval: 1m
    input_series:
      - {series: 'stream_miner_info{job="bad",role="worker",instance="a"}', values: 1x5 stale}
      - {series: 'stream_miner_info{job="bad",role="view",instance="v"}', values: 1x20}
      - {series: 'stream_miner_info{job="fine",role="worker",instance="a"}', values: 1x5 stale}
      - {series: 'stream_miner_info{job="fine",role="worker",instance="b"}', values: _x7 1x13}
    alert_rule_test:
      - {alertname: StreamMinerDown, eval_time: 7m}
      - alertname: StreamMinerDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: bad, role: worker, severity: critical}
            exp_annotations:
              summary: No worker of bad answers.
              runbook: docs/runbook.md#streamminerdown

  - name: a restore that never ends, but not a long one
    interval: 1m
    input_series:
      - {series: 'stream_miner_ready{job="bad",instance="a"}', values: 0x20}
      - {series: 'stream_miner_ready{job="fine",instance="b"}', values: 0x8 1x12}
    alert_rule_test:
      - alertname: StreamMinerNotReady
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: bad, instance: a, severity: warning}
            exp_annotations:
              summary: a has not been ready for 10 minutes.
              runbook: docs/runbook.md#streamminernotready

  - name: input and no commits, but neither an idle stage nor a busy one
    interval: 1m
    input_series:
      - {series: 'stream_miner_lag_records{job="bad",stage="mine"}', values: 50x20}
      - {series: 'stream_miner_commit_seconds_count{job="bad",stage="mine"}', values: 7x20}
      - {series: 'stream_miner_lag_records{job="fine",stage="mine"}', values: 0x20}
      - {series: 'stream_miner_commit_seconds_count{job="fine",stage="mine"}', values: 7x20}
      - {series: 'stream_miner_lag_records{job="fine",stage="route"}', values: 50x20}
      - {series: 'stream_miner_commit_seconds_count{job="fine",stage="route"}', values: 0+9x20}
    alert_rule_test:
      - alertname: StreamMinerStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: bad, stage: mine, severity: critical}
            exp_annotations:
              summary: The mine stage of bad has input and commits nothing.
              runbook: docs/runbook.md#streamminerstalled

  - name: most commits late, but not one in twenty
    interval: 1m
    input_series:
      - {series: 'stream_miner_latency_seconds_bucket{job="bad",le="30.0"}', values: 0+5x30}
      - {series: 'stream_miner_latency_seconds_bucket{job="bad",le="120.0"}', values: 0+20x30}
      - {series: 'stream_miner_latency_seconds_bucket{job="bad",le="+Inf"}', values: 0+20x30}
      - {series: 'stream_miner_latency_seconds_bucket{job="fine",le="30.0"}', values: 0+19x30}
      - {series: 'stream_miner_latency_seconds_bucket{job="fine",le="120.0"}', values: 0+20x30}
      - {series: 'stream_miner_latency_seconds_bucket{job="fine",le="+Inf"}', values: 0+20x30}
    alert_rule_test:
      - alertname: StreamMinerFallingBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: Changes from bad come over 30 s after their events.
              runbook: docs/runbook.md#streamminerfallingbehind

  - name: late events, but not those filtered on purpose
    interval: 1m
    input_series:
      - {series: 'stream_miner_events_total{job="bad"}', values: 0+1000x20}
      - {series: 'stream_miner_events_dropped_total{job="bad",reason="late"}', values: 0+20x20}
      - {series: 'stream_miner_events_total{job="fine"}', values: 0+1000x20}
      - {series: 'stream_miner_events_dropped_total{job="fine",reason="late"}', values: 0+5x20}
      - {series: 'stream_miner_events_dropped_total{job="fine",reason="filtered"}', values: 0+900x20}
    alert_rule_test:
      - alertname: StreamMinerRejectingEvents
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: bad, reason: late, severity: warning}
            exp_annotations:
              summary: Over 1% of the events of bad are dropped as late.
              runbook: docs/runbook.md#streamminerrejectingevents

  - name: failures that go on, but not a rolling restart
    interval: 1m
    input_series:
      - {series: 'stream_miner_failures_total{job="bad",stage="mine"}', values: 0+1x30}
      - {series: 'stream_miner_rebalances_total{job="fine",stage="mine"}', values: 0+1x10 10x20}
    alert_rule_test:
      - alertname: StreamMinerUnstable
        eval_time: 22m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: The workers of bad keep failing or rebalancing.
              runbook: docs/runbook.md#streamminerunstable

  - name: snapshots that stopped, but not those at their usual age
    interval: 1m
    input_series:
      - {series: 'stream_miner_snapshot_age_seconds{job="bad"}', values: 0+60x50}
      - {series: 'stream_miner_snapshot_age_seconds{job="fine"}', values: 300x50}
    alert_rule_test:
      - alertname: StreamMinerSnapshotsOld
        eval_time: 45m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: Some changes in bad have had no snapshot for over 30 minutes.
              runbook: docs/runbook.md#streamminersnapshotsold

  - name: a key that stays limited, but not a burst
    interval: 1m
    input_series:
      - {series: 'stream_miner_limited_keys{job="bad"}', values: 1x40}
      - {series: 'stream_miner_limited_keys{job="fine"}', values: 0x20 3x20}
    alert_rule_test:
      - alertname: StreamMinerKeysLimited
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: bad, severity: info}
            exp_annotations:
              summary: Some tables of bad are held at --max-itemsets.
              runbook: docs/runbook.md#streamminerkeyslimited

  - name: a mismatch before the first scrape, and one that has passed since
    interval: 1m
    input_series:
      - {series: 'stream_miner_audit_mismatched_keys{job="bad"}', values: 1x20}
      - {series: 'stream_miner_audit_mismatches_total{job="bad"}', values: 1x20}
      - {series: 'stream_miner_audit_mismatched_keys{job="passed"}', values: 0x20}
      - {series: 'stream_miner_audit_mismatches_total{job="passed"}', values: 0x5 1x15}
      - {series: 'stream_miner_audit_mismatched_keys{job="fine"}', values: 0x20}
      - {series: 'stream_miner_audit_mismatches_total{job="fine"}', values: 0x20}
    alert_rule_test:
      - alertname: StreamMinerAuditMismatch
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: bad, severity: critical}
            exp_annotations:
              summary: A table that bad published is not what its window holds.
              runbook: docs/runbook.md#streamminerauditmismatch
          - exp_labels: {job: passed, severity: critical}
            exp_annotations:
              summary: A table that passed published is not what its window holds.
              runbook: docs/runbook.md#streamminerauditmismatch

  - name: snapshots and no audits, but not an idle app
    interval: 1m
    input_series:
      - {series: 'stream_miner_snapshots_total{job="bad"}', values: 0+1x40}
      - {series: 'stream_miner_audits_total{job="bad"}', values: 4x40}
      - {series: 'stream_miner_snapshots_total{job="fine"}', values: 9x40}
      - {series: 'stream_miner_audits_total{job="fine"}', values: 4x40}
    alert_rule_test:
      - alertname: StreamMinerAuditsStopped
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: The batch worker of bad audits none of the new snapshots.
              runbook: docs/runbook.md#streamminerauditsstopped
