# Stand-ins with the names, labels and timings of the alerts in awesome-prometheus-alerts.
groups:
  - name: awesome-prometheus-alerts
    rules:
      - alert: KafkaTopicsReplicas
        expr: min by (topic) (kafka_topic_partition_in_sync_replica) <= 2
        labels: {severity: critical}
      - alert: PrometheusTargetMissing
        expr: up < 1 and on (job) max by (job) (up) > 0
        for: 1m
        labels: {severity: critical}
      - alert: KafkaConsumerGroupLag
        expr: sum by (consumergroup) (kafka_consumergroup_lag) >= 10001
        for: 1m
        labels: {severity: warning}
