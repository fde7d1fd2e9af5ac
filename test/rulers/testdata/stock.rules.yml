# Stands in for a team's own alert.
groups:
  - name: stock
    interval: 5s
    rules:
      - alert: UnderReplicatedPartitions
        expr: max by (kafka_cluster) (rollcall_under_replicated_partitions) > 0
