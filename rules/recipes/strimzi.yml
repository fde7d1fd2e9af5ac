# Strimzi's example rules. Merge this into prometheus.yml; with the Prometheus
# operator, the list goes in additionalAlertRelabelConfigs.
#
# Set ROLLCALL_CLUSTER_NAME to NAMESPACE/NAME, as in kafka/my-cluster: two
# namespaces often hold clusters of the same name.
alerting:
  alert_relabel_configs:
    # An alert that already names its cluster is left as it is.
    - source_labels: [kafka_cluster, namespace, strimzi_io_cluster]
      regex: ";(.+);(.+)"
      target_label: kafka_cluster
      replacement: $1/$2
    # A Kafka pod's name ends in its node id. A ZooKeeper or Connect pod's does not count.
    - source_labels: [broker, strimzi_io_name, kubernetes_pod_name]
      regex: ";.+-kafka;.+-([0-9]+)"
      target_label: broker
