groups:
  - name: stock
    rules:
      - alert: UnderReplicated
        expr: max by (kafka_cluster) (rollcall_under_replicated_partitions) > 0
