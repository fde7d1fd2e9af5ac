# Stand-ins with the names, labels and timings of the alerts in Confluent's jmx-monitoring-stacks.
groups:
  - name: confluent
    rules:
      - alert: UnderReplicatedPartitions > 0
        expr: sum by (env) (kafka_server_replicamanager_underreplicatedpartitions) >= 1
        for: 1m
        labels: {severity: page}
      - alert: service_down
        expr: up < 1
        for: 2m
        labels: {severity: page}
      - alert: OfflinePartitionCount > 0
        expr: sum by (env) (kafka_controller_kafkacontroller_offlinepartitionscount) >= 1
        for: 10s
        labels: {severity: page}
      - alert: UnderMinIsrPartitionCount > 0
        expr: sum by (env) (kafka_cluster_partition_underminisr) >= 1
        for: 1m
        labels: {severity: page}
      - alert: ActiveControllerCount != 1
        expr: sum by (env) (kafka_controller_kafkacontroller_activecontrollercount) != 1
        for: 10s
        labels: {severity: page}
