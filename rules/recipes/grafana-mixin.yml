# Grafana's Kafka mixin. Its alerts already carry kafka_cluster, so your scrape
# jobs look like this one. Set ROLLCALL_CLUSTER_NAME to the same value.
scrape_configs:
  - job_name: integrations/kafka
    static_configs:
      - targets: ["orders-1:9404", "orders-2:9404"]
        labels: {kafka_cluster: orders}
      - targets: ["billing-1:9404", "billing-2:9404"]
        labels: {kafka_cluster: billing}
