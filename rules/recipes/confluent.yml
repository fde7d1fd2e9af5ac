# Confluent's jmx-monitoring-stacks. Merge this into prometheus.yml, and set
# ROLLCALL_CLUSTER_NAME to the cluster's env. Its rules sum by env, so each
# Kafka cluster needs an env of its own.
scrape_configs:
  # Add `broker`, the broker's id, to each broker's target and to no other:
  # service_down covers every job.
  - job_name: kafka-broker
    static_configs:
      - targets: ["orders-1:1234"]
        labels: {env: orders, broker: "1"}
      - targets: ["orders-2:1234"]
        labels: {env: orders, broker: "2"}
      - targets: ["orders-3:1234"]
        labels: {env: orders, broker: "3"}
      - targets: ["billing-1:1234"]
        labels: {env: billing, broker: "1"}
      - targets: ["billing-2:1234"]
        labels: {env: billing, broker: "2"}

alerting:
  alert_relabel_configs:
    # An alert that already names its cluster is left as it is.
    - source_labels: [kafka_cluster, alertname, env]
      regex: ";(UnderReplicatedPartitions > 0|service_down);(.+)"
      target_label: kafka_cluster
      replacement: $2
