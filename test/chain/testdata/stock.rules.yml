# What people run without rollcall, on the brokers' JMX exporter agents.
groups:
  - name: stock
    rules:
      - alert: UnderReplicatedPartitions
        expr: kafka_server_replicamanager_underreplicatedpartitions > 0
        for: 10s
      - alert: InstanceDown
        expr: up{broker!=""} == 0
        # It may join a group that is already open, so it must itself outwait a poll, a scrape and an evaluation.
        for: 20s
