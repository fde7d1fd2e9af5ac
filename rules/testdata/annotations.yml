# What each alert says. The stories in stories_test.go cover when it fires.
rule_files: [../rollcall.rules.yml]
evaluation_interval: 5s
tests:
  - name: an incident stands alone, from two instances
    interval: 15s
    input_series:
      - {series: 'rollcall_alert{kafka_cluster="prod",job="j",instance="a",alert="KafkaIncident",reason="under_min_isr"}', values: '1x40'}
      - {series: 'rollcall_alert{kafka_cluster="prod",job="j",instance="b",alert="KafkaIncident",reason="under_min_isr"}', values: '1x40'}
      - {series: 'rollcall_seeing{kafka_cluster="prod",job="j",instance="a"}', values: '1x40'}
      - {series: 'rollcall_seeing{kafka_cluster="prod",job="j",instance="b"}', values: '1x40'}
      - {series: 'rollcall_incident_reason{kafka_cluster="prod",job="j",instance="a",reason="under_min_isr"}', values: '1x40'}
      - {series: 'rollcall_incident_reason{kafka_cluster="prod",job="j",instance="b",reason="under_min_isr"}', values: '1x40'}
      - {series: 'rollcall_reason_since_timestamp_seconds{kafka_cluster="prod",job="j",instance="a",reason="under_min_isr"}', values: '12.5x40'}
      - {series: 'rollcall_reason_since_timestamp_seconds{kafka_cluster="prod",job="j",instance="b",reason="under_min_isr"}', values: '12.5x40'}
      - {series: 'rollcall_partitions{kafka_cluster="prod",job="j",instance="a"}', values: '1200000x40'}
      - {series: 'rollcall_partitions{kafka_cluster="prod",job="j",instance="b"}', values: '1200000x40'}
      - {series: 'rollcall_offline_partitions{kafka_cluster="prod",job="j",instance="a"}', values: '0x40'}
      - {series: 'rollcall_offline_partitions{kafka_cluster="prod",job="j",instance="b"}', values: '0x40'}
      - {series: 'rollcall_under_min_isr_partitions{kafka_cluster="prod",job="j",instance="a"}', values: '20x40'}
      - {series: 'rollcall_under_min_isr_partitions{kafka_cluster="prod",job="j",instance="b"}', values: '20x40'}
      - {series: 'rollcall_under_replicated_partitions{kafka_cluster="prod",job="j",instance="a"}', values: '30x40'}
      - {series: 'rollcall_under_replicated_partitions{kafka_cluster="prod",job="j",instance="b"}', values: '30x40'}
      - {series: 'rollcall_alert_broker_since_timestamp_seconds{kafka_cluster="prod",job="j",instance="a",broker="1",state="catching_up",rack="az-1"}', values: '5x40'}
      - {series: 'rollcall_alert_broker_since_timestamp_seconds{kafka_cluster="prod",job="j",instance="b",broker="1",state="catching_up",rack="az-1"}', values: '5x40'}
      - {series: 'rollcall_alert_broker_since_timestamp_seconds{kafka_cluster="prod",job="j",instance="a",broker="2",state="away",departure="crash",rack="az-2"}', values: '11.5x40'}
      - {series: 'rollcall_alert_broker_since_timestamp_seconds{kafka_cluster="prod",job="j",instance="b",broker="2",state="away",departure="crash",rack="az-2"}', values: '11.5x40'}
      - {series: 'rollcall_harmed_topic_partitions{kafka_cluster="prod",job="j",instance="a",topic="payments",excuse="none"}', values: '15x40'}
      - {series: 'rollcall_harmed_topic_partitions{kafka_cluster="prod",job="j",instance="b",topic="payments",excuse="none"}', values: '15x40'}
      - {series: 'rollcall_harmed_topic_partitions{kafka_cluster="prod",job="j",instance="a",topic="orders",excuse="none"}', values: '5x40'}
      - {series: 'rollcall_harmed_topic_partitions{kafka_cluster="prod",job="j",instance="a",topic="scratch",excuse="ignored"}', values: '1x40'}
      - {series: 'rollcall_harmed_topic_partitions{kafka_cluster="other",job="j",instance="a",topic="elsewhere",excuse="none"}', values: '1x40'}
    alert_rule_test:
      - alertname: KafkaIncident
        eval_time: 1m
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, reason: under_min_isr, severity: critical}
            exp_annotations:
              summary: |-
                Kafka cluster prod: partitions are under min ISR, so acks=all writes to them fail (since 1970-01-01 00:00:12 UTC).
              action: |-
                Start the brokers that are down, and lift any throttle on those that are catching up.
              description: |-
                Partitions: 0 offline, 20 under min ISR, 30 under-replicated, of 1200000.
                Brokers: 1 (catching up since 00:00:05, rack az-1), 2 (crashed, away since 00:00:11, rack az-2).
                Topics that refuse writes: orders, payments.
                Status page: http://a/
                Pause any rolling restart. Until the cluster is whole, restart no other broker, reassign nothing, and do not lower min.insync.replicas.
              runbook_url: |-
                docs/runbooks/KafkaIncident.md#under_min_isr
              dashboard_url: |-
                http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster=prod

  - name: an incident that is over, from a sidecar whose target has a broker label
    interval: 15s
    input_series:
      - {series: 'rollcall_alert{kafka_cluster="prod",job="j",instance="a",alert="KafkaIncident",reason="clients_failing"}', values: '1x40'}
      - {series: 'rollcall_seeing{kafka_cluster="prod",job="j",instance="a"}', values: '1x40'}
      - {series: 'rollcall_partitions{kafka_cluster="prod",job="j",instance="a"}', values: '30x40'}
      - {series: 'rollcall_alert_broker_since_timestamp_seconds{kafka_cluster="prod",job="j",instance="a",broker="9",exported_broker="3",state="clients_failing"}', values: '0x40'}
      - {series: 'rollcall_reason_topic{kafka_cluster="prod",job="j",instance="a",reason="clients_failing",topic="ledger"}', values: '1x40'}
      - {series: 'rollcall_commits_failing{kafka_cluster="prod",job="j",instance="a",broker="9",exported_broker="-1"}', values: '1x40'}
      - {series: 'rollcall_event_groups_rebalanced{kafka_cluster="prod",job="j",instance="a"}', values: '12x40'}
    alert_rule_test:
      - alertname: KafkaIncident
        eval_time: 1m
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, reason: clients_failing, severity: critical}
            exp_annotations:
              summary: |-
                Kafka cluster prod: clients keep failing to write, read or commit.
              action: |-
                Restart no other broker. Check those named for long pauses, a slow disk, a changed setting or a broken path.
              description: |-
                Partitions: of 30.
                Brokers: 3 (clients failing).
                Topics affected: ledger.
                Consumers cannot commit offsets. Coordinators: unknown.
                Consumer groups that have rebalanced: 12.
                It may be over already. Status page: http://a/
                Pause any rolling restart. Until the cluster is whole, restart no other broker, reassign nothing, and do not lower min.insync.replicas.
              runbook_url: |-
                docs/runbooks/KafkaIncident.md#clients_failing
              dashboard_url: |-
                http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster=prod

  - name: a reason that is newer than the rules, from an instance that is blind
    interval: 15s
    input_series:
      - {series: 'rollcall_incident_reason{kafka_cluster="prod",job="j",instance="a",reason="meteor"}', values: '1x40'}
    alert_rule_test:
      - alertname: KafkaIncident
        eval_time: 1m
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, reason: meteor, severity: critical}
            exp_annotations:
              summary: |-
                Kafka cluster prod: there is an incident: meteor.
              action: |-
                Follow the runbook.
              description: |-
                rollcall cannot see the cluster now, and has not seen this incident end.
                Pause any rolling restart. Until the cluster is whole, restart no other broker, reassign nothing, and do not lower min.insync.replicas.
              runbook_url: |-
                docs/runbooks/KafkaIncident.md#meteor
              dashboard_url: |-
                http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster=prod

  - name: a fragile topic
    interval: 15s
    input_series:
      - {series: 'rollcall_alert{kafka_cluster="prod",job="j",instance="a",alert="KafkaFragileTopicDown"}', values: '1x40'}
      - {series: 'rollcall_alert{kafka_cluster="prod",job="j",instance="b",alert="KafkaFragileTopicDown"}', values: '1x40'}
      - {series: 'rollcall_fragile_down_partitions{kafka_cluster="prod",job="j",instance="a"}', values: '2x40'}
      - {series: 'rollcall_fragile_down_partitions{kafka_cluster="prod",job="j",instance="b"}', values: '2x40'}
      - {series: 'rollcall_harmed_topic_partitions{kafka_cluster="prod",job="j",instance="a",topic="scratch",excuse="fragile"}', values: '2x40'}
      - {series: 'rollcall_harmed_topic_partitions{kafka_cluster="prod",job="j",instance="b",topic="scratch",excuse="fragile"}', values: '2x40'}
      - {series: 'rollcall_alert_broker_since_timestamp_seconds{kafka_cluster="prod",job="j",instance="a",broker="1",state="away"}', values: '5x40'}
      - {series: 'rollcall_alert_broker_since_timestamp_seconds{kafka_cluster="prod",job="j",instance="b",broker="1",state="away"}', values: '5x40'}
    alert_rule_test:
      - alertname: KafkaFragileTopicDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, severity: critical}
            exp_annotations:
              summary: |-
                Kafka cluster prod: a restart has stopped writes to partitions that have no replica to spare.
              action: |-
                Let the restart finish, and tell the topics' owners. Meanwhile restart no other broker, reassign nothing, and do not lower min.insync.replicas. Afterwards add replicas, or accept the outage with ROLLCALL_IGNORE_TOPICS.
              description: |-
                Topics: scratch.
                Partitions: 2.
                Brokers: 1 (away since 00:00:05).
                They recover when the broker is back in sync.
              runbook_url: |-
                docs/runbooks/KafkaFragileTopicDown.md
              dashboard_url: |-
                http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster=prod

  - name: each instance is blind in its own way, and one is a released daemon
    interval: 15s
    input_series:
      - {series: 'rollcall_up{kafka_cluster="prod",job="j",instance="a"}', values: '0x40'}
      - {series: 'rollcall_seeing{kafka_cluster="prod",job="j",instance="a"}', values: '0x40'}
      - {series: 'rollcall_blind{kafka_cluster="prod",job="j",instance="a",cause="tls"}', values: '1x40'}
      - {series: 'rollcall_reason{kafka_cluster="prod",job="j",instance="b",reason="no_topics"}', values: '1x40'}
      - {series: 'rollcall_seeing{kafka_cluster="prod",job="j",instance="c"}', values: '0x40'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",job="j",instance="c"}', values: '9x40'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",job="j",instance="d"}', values: '9x40'}
      - {series: 'rollcall_up{kafka_cluster="prod",job="j",instance="d"}', values: '1x40'}
    alert_rule_test:
      - alertname: RollcallBlind
        eval_time: 2m
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, severity: critical}
            exp_annotations:
              summary: |-
                Kafka cluster prod: rollcall has not seen it for two minutes, and it may be down altogether.
              action: |-
                Check first whether clients can reach Kafka. If they can, run `rollcall doctor` with the daemon's settings.
              description: |-
                a: tls (the TLS handshake fails).
                b: no_topics (the cluster is empty, or rollcall may not describe its topics).
                c: it answers now, but is stuck, or has lost sight of the cluster again and again.
                d: it is older than these rules, and must be upgraded.
                Nothing is being suppressed, and a new incident might not be reported.
              runbook_url: |-
                docs/runbooks/RollcallBlind.md
              dashboard_url: |-
                http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster=prod

  - name: nothing is scraped
    interval: 15s
    input_series: []
    alert_rule_test:
      - alertname: RollcallBlind
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: |-
                Prometheus has rollcall's rules, but scrapes no rollcall.
              action: |-
                Check first whether clients can reach Kafka. If they can, run `rollcall doctor` with the daemon's settings.
              description: |-
                Every instance is gone: none answers Prometheus's scrapes.
                Nothing is being suppressed, and a new incident might not be reported.
              runbook_url: |-
                docs/runbooks/RollcallBlind.md
              dashboard_url: |-
                http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster=

  - name: a crash
    interval: 15s
    input_series:
      - {series: 'rollcall_alert{kafka_cluster="prod",job="j",instance="a",alert="KafkaDegraded",reason="broker_crashed"}', values: '1x40'}
      - {series: 'rollcall_alert{kafka_cluster="prod",job="j",instance="b",alert="KafkaDegraded",reason="broker_crashed"}', values: '1x40'}
      - {series: 'rollcall_reason_broker{kafka_cluster="prod",job="j",instance="a",reason="broker_crashed",broker="2"}', values: '1x40'}
      - {series: 'rollcall_reason_broker{kafka_cluster="prod",job="j",instance="b",reason="broker_crashed",broker="2"}', values: '1x40'}
    alert_rule_test:
      - alertname: KafkaDegraded
        eval_time: 1m
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, reason: broker_crashed, severity: warning}
            exp_annotations:
              summary: |-
                Kafka cluster prod: a broker stopped without a controlled shutdown.
              description: |-
                Brokers: 2.
                rollcall's status page has the timeline. If this does harm or outlasts its budget, KafkaIncident pages.
              runbook_url: |-
                docs/runbooks/KafkaDegraded.md#broker_crashed
              dashboard_url: |-
                http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster=prod

  - name: two clusters
    interval: 15s
    input_series:
      - {series: 'rollcall_cluster_info{kafka_cluster="prod",job="j",instance="a",cluster_id="one"}', values: '1x40'}
      - {series: 'rollcall_cluster_info{kafka_cluster="prod",job="j",instance="b",cluster_id="two"}', values: '1x40'}
    alert_rule_test:
      - alertname: RollcallNameCollision
        eval_time: 1m
        exp_alerts:
          - exp_labels: {kafka_cluster: prod, severity: warning}
            exp_annotations:
              summary: |-
                Kafka cluster prod: more than one cluster goes by this name, so nothing is suppressed.
              description: |-
                a has seen cluster id one.
                b has seen cluster id two.
                Give each cluster its own ROLLCALL_CLUSTER_NAME. If one instance has seen both, its brokers' addresses now lead to another cluster.
              runbook_url: |-
                docs/runbooks/RollcallNameCollision.md
              dashboard_url: |-
                http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster=prod

  - name: a released daemon suppresses nothing
    interval: 15s
    input_series:
      - {series: 'rollcall_up{kafka_cluster="prod",job="j",instance="a"}', values: '1x40'}
      - {series: 'rollcall_cluster_info{kafka_cluster="prod",job="j",instance="a",cluster_id="one"}', values: '1x40'}
      - {series: 'rollcall_suppress{kafka_cluster="prod",job="j",instance="a"}', values: '1x40'}
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",job="j",instance="a"}', values: '0+15x40'}
    promql_expr_test:
      - {expr: 'group by (alertname) (ALERTS{alertstate="firing"})', eval_time: 2m, exp_samples: [{labels: '{alertname="RollcallBlind"}', value: 1}]}
