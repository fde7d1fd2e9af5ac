# Stand-ins with the names, labels and timings of Strimzi's example alerts.
groups:
  - name: strimzi
    rules:
      - alert: UnderReplicatedPartitions
        expr: kafka_server_replicamanager_underreplicatedpartitions >= 1
        for: 10s
        labels: {severity: warning}
      - alert: UnderReplicatedPartition
        expr: kafka_topic_partition_under_replicated_partition >= 1
        for: 10s
        labels: {severity: warning}
      - alert: ScrapeProblem
        expr: up{strimzi_io_name=~".+-kafka"} < 1
        for: 3m
        labels: {severity: major}
      - alert: UnderMinIsrPartitionCount
        expr: kafka_server_replicamanager_underminisrpartitioncount >= 1
        for: 10s
        labels: {severity: warning}
      - alert: OfflinePartitions
        expr: sum by (namespace, pod) (kafka_controller_kafkacontroller_offlinepartitionscount) >= 1
        for: 10s
        labels: {severity: warning}
      - alert: OfflineLogDirectoryCount
        expr: kafka_log_logmanager_offlinelogdirectorycount >= 1
        for: 10s
        labels: {severity: warning}
      - alert: AbnormalControllerState
        expr: sum by (namespace, strimzi_io_name) (kafka_controller_kafkacontroller_activecontrollercount) != 1
        for: 10s
        labels: {severity: warning}
