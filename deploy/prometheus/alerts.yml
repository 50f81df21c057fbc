# Each alert has a section of the same name in docs/runbook.md.
groups:
  - name: stream-miner
    rules:
      - alert: StreamMinerDown
        expr: |
          max by (job, role) (max_over_time(stream_miner_info[1d]))
          unless max by (job, role) (stream_miner_info)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.role }} of {{ $labels.job }} answers.
          runbook: docs/runbook.md#streamminerdown

      - alert: StreamMinerNotReady
        expr: stream_miner_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not been ready for 10 minutes."
          runbook: docs/runbook.md#streamminernotready

      - alert: StreamMinerStalled
        expr: |
          sum by (job, stage) (stream_miner_lag_records) > 0
          and sum by (job, stage) (rate(stream_miner_commit_seconds_count[2m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.stage }} stage of {{ $labels.job }} has input and commits nothing.
          runbook: docs/runbook.md#streamminerstalled

      - alert: StreamMinerFallingBehind
        expr: |
          histogram_quantile(0.9, sum by (job, le) (rate(stream_miner_latency_seconds_bucket[5m])))
          > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Changes from {{ $labels.job }} come over 30 s after their events.
          runbook: docs/runbook.md#streamminerfallingbehind

      - alert: StreamMinerRejectingEvents
        expr: |
          sum by (job, reason) (
            rate(stream_miner_events_dropped_total{reason!~"filtered|skipped"}[5m])
          )
          / on (job) group_left sum by (job) (rate(stream_miner_events_total[5m]))
          > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the events of {{ $labels.job }} are dropped as {{ $labels.reason }}.
          runbook: docs/runbook.md#streamminerrejectingevents

      - alert: StreamMinerUnstable
        # A rolling restart ends well within the time that this must hold.
        expr: |
          sum by (job) (increase(stream_miner_failures_total[5m])) > 0
          or sum by (job) (increase(stream_miner_rebalances_total[5m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: The workers of {{ $labels.job }} keep failing or rebalancing.
          runbook: docs/runbook.md#streamminerunstable

      - alert: StreamMinerSnapshotsOld
        expr: max by (job) (stream_miner_snapshot_age_seconds) > 1800
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Some changes in {{ $labels.job }} have had no snapshot for over 30 minutes.
          runbook: docs/runbook.md#streamminersnapshotsold

      - alert: StreamMinerKeysLimited
        expr: sum by (job) (stream_miner_limited_keys) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Some tables of {{ $labels.job }} are held at --max-itemsets.
          runbook: docs/runbook.md#streamminerkeyslimited

      - alert: StreamMinerAuditMismatch
        # The counter keeps the alert up after a later snapshot of the key has passed.
        expr: |
          sum by (job) (stream_miner_audit_mismatched_keys) > 0
          or sum by (job) (increase(stream_miner_audit_mismatches_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: A table that {{ $labels.job }} published is not what its window holds.
          runbook: docs/runbook.md#streamminerauditmismatch

      - alert: StreamMinerAuditsStopped
        expr: |
          sum by (job) (increase(stream_miner_snapshots_total[30m])) > 0
          and sum by (job) (increase(stream_miner_audits_total[30m])) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The batch worker of {{ $labels.job }} audits none of the new snapshots.
          runbook: docs/runbook.md#streamminerauditsstopped
