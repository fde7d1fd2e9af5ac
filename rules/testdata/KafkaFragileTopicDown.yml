rule_files: [../rollcall.rules.yml]
evaluation_interval: 5s
tests:
  - name: 'quiet: a restart that stops no topic'
    interval: 15s
    input_series:
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '0+15x160'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '-900+0x160'}
      - {series: 'rollcall_up{kafka_cluster="prod",instance="a"}', values: '1x160'}
      - {series: 'rollcall_suppress{kafka_cluster="prod",instance="a"}', values: '1x160'}
      - {series: 'rollcall_fragile_down_partitions{kafka_cluster="prod",instance="a"}', values: '0x160'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (max_over_time(ALERTS{alertname="KafkaFragileTopicDown",alertstate="firing"}[1h]))
        eval_time: 2m
        exp_samples: []

  - name: 'firing: even under suppression, naming the topics, and not doubled by two instances'
    interval: 15s
    input_series:
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '0+15x160'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '-900+0x160'}
      - {series: 'rollcall_up{kafka_cluster="prod",instance="a"}', values: '1x160'}
      - {series: 'rollcall_fragile_down_partitions{kafka_cluster="prod",instance="a"}', values: '0 3x7 0x20'}
      - {series: 'rollcall_harmed_topic_partitions{kafka_cluster="prod",instance="a",topic="logs",harm="offline",excuse="fragile"}', values: '_ 2x7 stale'}
      - {series: 'rollcall_harmed_topic_partitions{kafka_cluster="prod",instance="a",topic="audit",harm="under_min_isr",excuse="fragile"}', values: '_ 1x7 stale'}
      - {series: 'rollcall_broker_state{kafka_cluster="prod",instance="a",broker="2",state="away"}', values: '0 1x7 0x20'}
      - {series: 'rollcall_broker_info{kafka_cluster="prod",instance="a",broker="2",rack="az-2"}', values: '1x20'}
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="b"}', values: '0+15x160'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",instance="b"}', values: '-900+0x160'}
      - {series: 'rollcall_up{kafka_cluster="prod",instance="b"}', values: '1x160'}
      - {series: 'rollcall_fragile_down_partitions{kafka_cluster="prod",instance="b"}', values: '0 3x7 0x20'}
      - {series: 'rollcall_harmed_topic_partitions{kafka_cluster="prod",instance="b",topic="logs",harm="offline",excuse="fragile"}', values: '_ 2x7 stale'}
      - {series: 'rollcall_harmed_topic_partitions{kafka_cluster="prod",instance="b",topic="audit",harm="under_min_isr",excuse="fragile"}', values: '_ 1x7 stale'}
      - {series: 'rollcall_broker_state{kafka_cluster="prod",instance="b",broker="2",state="away"}', values: '0 1x7 0x20'}
      - {series: 'rollcall_broker_info{kafka_cluster="prod",instance="b",broker="2",rack="az-2"}', values: '1x20'}
      - {series: 'rollcall_broker_state_since_timestamp_seconds{kafka_cluster="prod",instance="a",broker="2"}', values: '9x20'}
      - {series: 'rollcall_suppress{kafka_cluster="prod",instance="a"}', values: '1x160'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaFragileTopicDown",alertstate="firing"})
        eval_time: 15s
        exp_samples:
          - {labels: '{kafka_cluster="prod"}', value: 1}
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaFragileTopicDown",alertstate="firing"})
        eval_time: 145s
        exp_samples: []
    alert_rule_test:
      - alertname: KafkaFragileTopicDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: {kafka_cluster: "prod", severity: "critical"}
            exp_annotations:
              summary: "Kafka cluster prod: a restart has stopped writes to 3 partitions that have no replica to spare (since 1970-01-01 00:00:09 UTC)."
              action: "Let the restart finish, and tell the topics' owners. Meanwhile restart no other broker, reassign nothing, and do not lower min.insync.replicas. Afterwards add replicas, or accept the outage with ROLLCALL_IGNORE_TOPICS."
              description: |-
                Topics: audit, logs.
                Brokers: 2 (away, rack az-2).
                They recover when the broker is back in sync.
              runbook_url: "docs/runbooks/KafkaFragileTopicDown.md"
              dashboard_url: "http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster=prod"

  - name: 'firing: an outage of one scrape outlasts group_wait'
    interval: 5s
    input_series:
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '0+5x160'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '-900+0x160'}
      - {series: 'rollcall_up{kafka_cluster="prod",instance="a"}', values: '1x160'}
      - {series: 'rollcall_fragile_down_partitions{kafka_cluster="prod",instance="a"}', values: '0x11 1 0x40'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaFragileTopicDown",alertstate="firing"})
        eval_time: 75s
        exp_samples:
          - {labels: '{kafka_cluster="prod"}', value: 1}
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaFragileTopicDown",alertstate="firing"})
        eval_time: 85s
        exp_samples: []

  - name: 'quiet: the last word of a dead instance gives way to a live one'
    interval: 15s
    input_series:
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '0+15x4 stale'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '-900+0x4 stale'}
      - {series: 'rollcall_up{kafka_cluster="prod",instance="a"}', values: '1x4 stale'}
      - {series: 'rollcall_fragile_down_partitions{kafka_cluster="prod",instance="a"}', values: '3x4 stale'}
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="b"}', values: '0+15x160'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",instance="b"}', values: '-900+0x160'}
      - {series: 'rollcall_up{kafka_cluster="prod",instance="b"}', values: '1x160'}
      - {series: 'rollcall_fragile_down_partitions{kafka_cluster="prod",instance="b"}', values: '3x4 0x20'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaFragileTopicDown",alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{kafka_cluster="prod"}', value: 1}
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaFragileTopicDown",alertstate="firing"})
        eval_time: 105s
        exp_samples: []

  - name: 'missing: it holds until RollcallBlind has taken over'
    interval: 15s
    input_series:
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '0+15x4 stale'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '-900+0x4 stale'}
      - {series: 'rollcall_up{kafka_cluster="prod",instance="a"}', values: '1x4 stale'}
      - {series: 'rollcall_fragile_down_partitions{kafka_cluster="prod",instance="a"}', values: '3x4 stale'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaFragileTopicDown",alertstate="firing"})
        eval_time: 235s
        exp_samples:
          - {labels: '{kafka_cluster="prod"}', value: 1}
      - expr: group(count_over_time(ALERTS{alertname="KafkaFragileTopicDown"}[230s]) >= 230 / 5) # without a gap
        eval_time: 235s
        exp_samples: [{labels: '{}', value: 1}]
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaFragileTopicDown",alertstate="firing"})
        eval_time: 245s
        exp_samples: []
