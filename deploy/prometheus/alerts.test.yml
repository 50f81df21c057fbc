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

  - name: bad events, but neither tombstones nor those filtered on purpose
    interval: 1m
    input_series:
      - {series: 'stream_miner_events_total{job="bad"}', values: 0+1000x20}
      - {series: 'stream_miner_events_dropped_total{job="bad",reason="bad_json"}', values: 0+20x20}
      - {series: 'stream_miner_events_total{job="fine"}', values: 0+1000x20}
      - {series: 'stream_miner_events_dropped_total{job="fine",reason="bad_json"}', values: 0+5x20}
      - {series: 'stream_miner_events_dropped_total{job="fine",reason="filtered"}', values: 0+500x20}
      - {series: 'stream_miner_events_dropped_total{job="fine",reason="tombstone"}', values: 0+400x20}
    alert_rule_test:
      - alertname: StreamMinerRejectingEvents
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: bad, reason: bad_json, severity: warning}
            exp_annotations:
              summary: Over 1% of the events of bad are dropped as bad_json.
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
              summary: Some tables of bad are held at --max-itemsets or --max-table-size.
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

  - name: a partition that stays stalled, but not one that moves again
    interval: 1m
    input_series:
      - {series: 'stream_miner_stalled_partitions{job="bad",stage="route"}', values: 1x20}
      - {series: 'stream_miner_stalled_partitions{job="fine",stage="route"}', values: 0x7 1x2 0x10}
    alert_rule_test:
      - alertname: StreamMinerPartitionStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: bad, stage: route, severity: critical}
            exp_annotations:
              summary: A partition in the route stage of bad does not advance.
              runbook: docs/runbook.md#streamminerpartitionstalled

  - name: a topic that stays missing, but not one that is made again at once
    interval: 1m
    input_series:
      - {series: 'stream_miner_missing_topics{job="bad"}', values: 1x20}
      - {series: 'stream_miner_missing_topics{job="fine"}', values: 0x4 1 0x10}
    alert_rule_test:
      - alertname: StreamMinerTopicMissing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: bad, severity: critical}
            exp_annotations:
              summary: A topic of bad does not exist.
              runbook: docs/runbook.md#streamminertopicmissing

  - name: a task that keeps failing, but not one that succeeds in between
    interval: 1m
    input_series:
      - {series: 'stream_miner_chore_failing{job="bad",chore="trim"}', values: 1x30}
      - {series: 'stream_miner_chore_failing{job="fine",chore="trim"}', values: 1x8 0 1x20}
    alert_rule_test:
      - alertname: StreamMinerChoreFailing
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: bad, chore: trim, severity: warning}
            exp_annotations:
              summary: The trim task of bad keeps failing.
              runbook: docs/runbook.md#streamminerchorefailing

  - name: a broker that stays silent, but not one that restarts
    interval: 1m
    input_series:
      - {series: 'stream_miner_silent_brokers{job="bad"}', values: 1x30}
      - {series: 'stream_miner_silent_brokers{job="fine"}', values: 0x10 1x20}
    alert_rule_test:
      - alertname: StreamMinerBrokerSilent
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: An address in the --brokers of bad does not answer.
              runbook: docs/runbook.md#streamminerbrokersilent

  - name: a mistake that lasts, but not the first events of a new app
    interval: 1m
    input_series:
      - {series: 'stream_miner_mapping_mistakes{job="bad",mistake="unique_keys"}', values: 1x30}
      - {series: 'stream_miner_mapping_mistakes{job="fine",mistake="unique_keys"}', values: 1x5 0x25}
    alert_rule_test:
      - alertname: StreamMinerMappingMistake
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: bad, mistake: unique_keys, severity: warning}
            exp_annotations:
              summary: The mapping of bad gives no useful output (unique_keys).
              runbook: docs/runbook.md#streamminermappingmistake

  - name: mappings that stay different, but not a rollout
    interval: 1m
    input_series:
      - {series: 'stream_miner_mappings_differ{job="bad"}', values: 1x40}
      - {series: 'stream_miner_mappings_differ{job="fine"}', values: 0x20 1x20}
    alert_rule_test:
      - alertname: StreamMinerMappingsDiffer
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: The workers of bad read events with different mappings.
              runbook: docs/runbook.md#streamminermappingsdiffer

  - name: a clock that stays fast, but not a burst
    interval: 1m
    input_series:
      - {series: 'stream_miner_events_retimed_total{job="bad"}', values: 0+1x40}
      - {series: 'stream_miner_events_retimed_total{job="fine"}', values: 0x20 0+50x5 250x15}
    alert_rule_test:
      - alertname: StreamMinerClocksAhead
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: Events of bad keep coming with times in the future.
              runbook: docs/runbook.md#streamminerclocksahead

  - name: late events that go on, however few, but not a few stragglers
    interval: 1m
    input_series:
      - {series: 'stream_miner_events_dropped_total{job="bad",reason="late"}', values: 0+1x30}
      - {series: 'stream_miner_events_dropped_total{job="fine",reason="late"}', values: 0x15 9x15}
      - {series: 'stream_miner_events_dropped_total{job="fine",reason="filtered"}', values: 0+900x30}
    alert_rule_test:
      - alertname: StreamMinerLateEvents
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: Events of bad keep coming too late for their time window.
              runbook: docs/runbook.md#streamminerlateevents

  - name: a key that stays slow, but not a burst
    interval: 1m
    input_series:
      - {series: 'stream_miner_slow_keys{job="bad"}', values: 1x40}
      - {series: 'stream_miner_slow_keys{job="fine"}', values: 0x20 3x20}
    alert_rule_test:
      - alertname: StreamMinerKeysSlow
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: bad, severity: info}
            exp_annotations:
              summary: Some keys of bad are mined in the background.
              runbook: docs/runbook.md#streamminerkeysslow

  - name: a key that stays paced, but not a burst
    interval: 1m
    input_series:
      - {series: 'stream_miner_paced_keys{job="bad"}', values: 1x40}
      - {series: 'stream_miner_paced_keys{job="fine"}', values: 0x20 3x20}
    alert_rule_test:
      - alertname: StreamMinerKeysPaced
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: bad, severity: info}
            exp_annotations:
              summary: Some keys of bad are held at --max-key-output.
              runbook: docs/runbook.md#streamminerkeyspaced

  - name: a signal fires at once, names its cause as text, and ends a minute after its gauge
    interval: 1m
    input_series:
      - {series: 'stream_miner_restored_share{job="bad",instance="a"}', values: 1x10}
      - series: 'stream_miner_signal_firing{job="bad",instance="a",key="prod",id="1",items="service=cart, version=9.0",target="level=error"}'
        values: 1x3 stale
      - series: 'stream_miner_signal_firing{job="bad",instance="a",key="prod",id="2",target="level=error"}'
        values: 1x3 stale
      - series: 'stream_miner_signal_firing{job="bad",instance="a",id="3",items="{{ $value }}\n\"\u001b[2J"}'
        values: 1x3 stale
    alert_rule_test:
      - alertname: StreamMinerSignal
        eval_time: 0m
        exp_alerts:
          - exp_labels: {job: bad, key: prod, id: "1", items: "service=cart, version=9.0", target: level=error, severity: critical}
            exp_annotations:
              summary: '"level=error" has risen among "service=cart, version=9.0" in "prod".'
              runbook: docs/runbook.md#streamminersignal
          - exp_labels: {job: bad, key: prod, id: "2", target: level=error, severity: critical}
            exp_annotations:
              summary: '"level=error" has risen in "prod".'
              runbook: docs/runbook.md#streamminersignal
          - exp_labels: {job: bad, id: "3", items: "{{ $value }}\n\"\e[2J", severity: critical}
            exp_annotations:
              summary: '"{{ $value }}\n\"\x1b[2J" has risen.'
              runbook: docs/runbook.md#streamminersignal
      - {alertname: StreamMinerSignal, eval_time: 5m}

  - name: a signal is one alert while its worker is away for ten minutes, and when two export it
    interval: 1m
    input_series:
      - {series: 'stream_miner_restored_share{job="bad",instance="a"}', values: 0.5x2 stale}
      - {series: 'stream_miner_restored_share{job="bad",instance="b"}', values: 0.5x12 1x10}
      - {series: 'stream_miner_restored_share{job="fine",instance="f"}', values: 1x23}
      - {series: 'stream_miner_signal_firing{job="bad",instance="a",id="1",items="x"}', values: 1x2 stale _x9 1 stale}
      - {series: 'stream_miner_signal_firing{job="bad",instance="b",id="1",items="x"}', values: _x13 1x3 stale}
      - {series: 'stream_miner_signal_firing{job="fine",instance="f",id="1",items="x"}', values: 1x2 stale}
    alert_rule_test:
      - alertname: StreamMinerSignal
        eval_time: 12m
        exp_alerts: &signal-x
          - exp_labels: {job: bad, id: "1", items: x, severity: critical}
            exp_annotations: {summary: '"x" has risen.', runbook: docs/runbook.md#streamminersignal}
      - {alertname: StreamMinerSignal, eval_time: 13m, exp_alerts: *signal-x}
      - {alertname: StreamMinerSignal, eval_time: 18m}

  - name: a signal outlasts all workers, but only for a day
    interval: 1m
    input_series:
      - {series: 'stream_miner_restored_share{job="bad",instance="a"}', values: 1x2 stale}
      - {series: 'stream_miner_signal_firing{job="bad",instance="a",id="1",items="x"}', values: 1x2 stale}
    alert_rule_test:
      - {alertname: StreamMinerSignal, eval_time: 23h, exp_alerts: *signal-x}
      - {alertname: StreamMinerSignal, eval_time: 25h}
