# Stand-ins with the names, labels and timings of the alerts in Grafana's Kafka mixin.
groups:
  - name: grafana-mixin
    rules:
      - alert: KafkaUnderReplicatedPartitionCount
        expr: sum by (job, kafka_cluster, instance) (kafka_cluster_partition_underreplicated) >= 1
        for: 5m
        keep_firing_for: 5m
        labels: {severity: critical}
      - alert: KafkaISRShrinkRate
        expr: sum by (job, kafka_cluster, instance) (rate(kafka_server_replicamanager_isrshrinks_total[5m])) > 0
        for: 5m
        keep_firing_for: 15m
        labels: {severity: warning}
      - alert: KafkaISRExpandRate
        expr: sum by (job, kafka_cluster, instance) (rate(kafka_server_replicamanager_isrexpands_total[5m])) > 0
        for: 5m
        keep_firing_for: 15m
        labels: {severity: warning}
      - alert: KafkaPreferredReplicaImbalance
        expr: sum by (job, kafka_cluster) (kafka_controller_kafkacontroller_preferredreplicaimbalancecount) >= 1
        for: 30m
        keep_firing_for: 5m
        labels: {severity: warning}
      - alert: KafkaOfflinePartitionCount
        expr: sum by (job, kafka_cluster) (kafka_controller_kafkacontroller_offlinepartitionscount) >= 1
        for: 5m
        keep_firing_for: 5m
        labels: {severity: critical}
      - alert: KafkaUnderMinISRPartitionCount
        expr: sum by (job, kafka_cluster) (kafka_cluster_partition_underminisr) >= 1
        for: 5m
        keep_firing_for: 5m
        labels: {severity: critical}
      - alert: KafkaNoActiveController
        expr: sum by (job, kafka_cluster) (kafka_controller_kafkacontroller_activecontrollercount) != 1
        for: 5m
        labels: {severity: critical}
