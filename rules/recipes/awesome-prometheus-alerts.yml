# awesome-prometheus-alerts. Merge this into prometheus.yml, and set
# ROLLCALL_CLUSTER_NAME to the targets' kafka_cluster.
scrape_configs:
  # PrometheusTargetMissing keeps a target's labels. `broker` is the broker's id.
  - job_name: kafka
    static_configs:
      - targets: ["orders-1:9404"]
        labels: {kafka_cluster: orders, broker: "1"}
      - targets: ["orders-2:9404"]
        labels: {kafka_cluster: orders, broker: "2"}
      - targets: ["orders-3:9404"]
        labels: {kafka_cluster: orders, broker: "3"}
      - targets: ["billing-1:9404"]
        labels: {kafka_cluster: billing, broker: "1"}
      - targets: ["billing-2:9404"]
        labels: {kafka_cluster: billing, broker: "2"}

  # KafkaTopicsReplicas keeps no label but `topic`, and so merges clusters. The
  # one metric that it reads carries the cluster there, as in orders/payments ...
  - job_name: kafka-exporter
    static_configs:
      - targets: ["orders-exporter:9308"]
        labels: {kafka_cluster: orders}
      - targets: ["billing-exporter:9308"]
        labels: {kafka_cluster: billing}
    metric_relabel_configs:
      - source_labels: [__name__, kafka_cluster, topic]
        regex: "kafka_topic_partition_in_sync_replica;(.+);(.+)"
        target_label: topic
        replacement: $1/$2

alerting:
  # ... and the alert is given both labels back. No topic's name has a slash.
  alert_relabel_configs:
    - source_labels: [alertname, topic]
      regex: "KafkaTopicsReplicas;(.+)/.+"
      target_label: kafka_cluster
    - source_labels: [alertname, topic]
      regex: "KafkaTopicsReplicas;.+/(.+)"
      target_label: topic
