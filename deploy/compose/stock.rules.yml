# The kind of alert that pages in every rolling restart, so that there is something to hold back.
# Yours would read the brokers' own metrics.
groups:
  - name: stock
    rules:
      - alert: KafkaUnderReplicatedPartitions
        expr: max by (kafka_cluster) (rollcall_under_replicated_partitions) > 0
        for: 10s
        labels:
          severity: critical
