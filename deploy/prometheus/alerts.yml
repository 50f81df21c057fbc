# Each alert has a section of the same name in docs/runbook.md.
groups:
  - name: stream-miner
    rules:
      - alert: StreamMinerSignal
        # The gauge is also absent while its partition moves, or has no worker. So the alert keeps
        # firing until every partition is restored, or the app has had no worker for a day.
        expr: |
          max by (job, key, id, items, target) (
            stream_miner_signal_firing or max_over_time(stream_miner_signal_firing[1m])
          )
          or max by (job, key, id, items, target) (ALERTS{alertname="StreamMinerSignal"})
          and on (job) max_over_time(stream_miner_restored_share[1d])
          unless on (job) sum by (job) (stream_miner_restored_share) > 0.9999
        labels: {severity: critical}
        annotations:
          # Quoting escapes any line break or control character in a key or an item.
          summary: >-
            {{ or $labels.target $labels.items | printf "%q" }} has risen
            {{- if and $labels.target $labels.items }} among {{ printf "%q" $labels.items }}{{ end }}
            {{- with $labels.key }} in {{ printf "%q" . }}{{ end }}.
          runbook: docs/runbook.md#streamminersignal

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

      - alert: StreamMinerPartitionStalled
        expr: sum by (job, stage) (stream_miner_stalled_partitions) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A partition in the {{ $labels.stage }} stage of {{ $labels.job }} does not advance.
          runbook: docs/runbook.md#streamminerpartitionstalled

      - alert: StreamMinerTopicMissing
        expr: max by (job) (stream_miner_missing_topics) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A topic of {{ $labels.job }} does not exist.
          runbook: docs/runbook.md#streamminertopicmissing

      - alert: StreamMinerChoreFailing
        expr: max by (job, chore) (stream_miner_chore_failing) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.chore }} task of {{ $labels.job }} keeps failing.
          runbook: docs/runbook.md#streamminerchorefailing

      - alert: StreamMinerBrokerSilent
        expr: max by (job) (stream_miner_silent_brokers) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An address in the --brokers of {{ $labels.job }} does not answer.
          runbook: docs/runbook.md#streamminerbrokersilent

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
            rate(stream_miner_events_dropped_total{reason!~"filtered|skipped|tombstone|late"}[5m])
          )
          / on (job) group_left sum by (job) (rate(stream_miner_events_total[5m]))
          > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the events of {{ $labels.job }} are dropped as {{ $labels.reason }}.
          runbook: docs/runbook.md#streamminerrejectingevents

      - alert: StreamMinerLateEvents
        # No share of all events: one key can lose every event and still be under 1% of them.
        expr: sum by (job) (rate(stream_miner_events_dropped_total{reason="late"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Events of {{ $labels.job }} keep coming too late for their time window.
          runbook: docs/runbook.md#streamminerlateevents

      - alert: StreamMinerClocksAhead
        expr: sum by (job) (rate(stream_miner_events_retimed_total[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Events of {{ $labels.job }} keep coming with times in the future.
          runbook: docs/runbook.md#streamminerclocksahead

      - alert: StreamMinerMappingMistake
        expr: max by (job, mistake) (stream_miner_mapping_mistakes) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The mapping of {{ $labels.job }} gives no useful output ({{ $labels.mistake }}).
          runbook: docs/runbook.md#streamminermappingmistake

      - alert: StreamMinerMappingsDiffer
        # A rollout ends well within the time that this must hold.
        expr: max by (job) (stream_miner_mappings_differ) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The workers of {{ $labels.job }} read events with different mappings.
          runbook: docs/runbook.md#streamminermappingsdiffer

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
          summary: Some tables of {{ $labels.job }} are held at --max-itemsets or --max-table-size.
          runbook: docs/runbook.md#streamminerkeyslimited

      - alert: StreamMinerKeysSlow
        expr: sum by (job) (stream_miner_slow_keys) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Some keys of {{ $labels.job }} are mined in the background.
          runbook: docs/runbook.md#streamminerkeysslow

      - alert: StreamMinerKeysPaced
        expr: sum by (job) (stream_miner_paced_keys) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Some keys of {{ $labels.job }} are held at --max-key-output.
          runbook: docs/runbook.md#streamminerkeyspaced

      - alert: StreamMinerAuditMismatch
        # The counter keeps the alert up after a failing key has been dropped.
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
