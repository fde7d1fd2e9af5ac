# Alertmanager configuration for rollcall. docs/alerts.md explains it.
#
# Fill in the receivers and use it as it is, or paste `routes` (ahead of your
# own), `inhibit_rules` and the receivers into the configuration that you have.
templates:
  - rollcall.tmpl

route:
  # Your own alerts. Inhibition is judged only when a group is flushed:
  # group_wait gives rollcall time to get there first, and group_interval is
  # how long an alert may stay held after suppression has ended.
  receiver: default
  group_by: [alertname, kafka_cluster]
  group_wait: 30s
  group_interval: 30s

  routes:
    - receiver: nobody
      matchers:
        - alertname =~ "KafkaRestartInProgress|KafkaBrokerRestarting"

    # A group for each reason, so that a new one wakes someone again: PagerDuty
    # and Opsgenie take a change within a group for a note on the open page.
    - receiver: pager
      matchers:
        - alertname =~ "KafkaIncident|KafkaFragileTopicDown|RollcallBlind"
      group_by: [alertname, kafka_cluster, reason]
      group_wait: 10s
      group_interval: 30s
      repeat_interval: 4h

    - receiver: ticket
      matchers:
        - alertname =~ "KafkaDegraded|KafkaRiskyOperation|RollcallDegraded|RollcallNameCollision|RollcallWiringBroken"
      group_by: [alertname, kafka_cluster]
      group_wait: 30s
      group_interval: 5m
      repeat_interval: 24h

# Two allow-lists, to which you may add your own alerts' names. Never add one for
# offline partitions, min ISR, the controller, disks or clients. To Alertmanager
# two missing labels are equal, hence the tests for an empty one.
inhibit_rules:
  # What any restart sets off, anywhere in the cluster.
  - source_matchers:
      - alertname = "KafkaRestartInProgress"
      - kafka_cluster != ""
    target_matchers:
      - alertname =~ "KafkaUnderReplicatedPartitions|UnderReplicatedPartitions|UnderReplicatedPartition|UnderReplicatedPartitions > 0|KafkaUnderReplicatedPartitionCount|KafkaISRShrinkRate|KafkaISRExpandRate|KafkaPreferredReplicaImbalance|KafkaTopicsReplicas"
      - kafka_cluster != ""
    equal: [kafka_cluster]

  # A scrape target that is down, if it belongs to the broker that is restarting.
  - source_matchers:
      - alertname = "KafkaBrokerRestarting"
      - kafka_cluster != ""
      - broker != ""
    target_matchers:
      - alertname =~ "InstanceDown|TargetDown|KafkaBrokerDown|ScrapeProblem|service_down|PrometheusTargetMissing"
      - kafka_cluster != ""
      - broker != ""
    equal: [kafka_cluster, broker]

# EDIT HERE: a receiver sends nothing until you give it an integration.
receivers:
  - name: default

  - name: pager
    # pagerduty_configs:
    #   - routing_key_file: /etc/alertmanager/pagerduty-key
    #     description: '{{ template "rollcall.title" . }}'
    #     details:
    #       firing: '{{ template "rollcall.text" . }}'

  - name: ticket
    # slack_configs:
    #   - api_url_file: /etc/alertmanager/slack-url
    #     title: '{{ template "rollcall.title" . }}'
    #     text: '{{ template "rollcall.text" . }}'

  # Leave this one empty.
  - name: nobody
