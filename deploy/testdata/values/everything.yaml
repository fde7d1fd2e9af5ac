brokers: [kafka-0.kafka:9092, kafka-1.kafka:9092]
clusterName: orders
settings:
  ROLLCALL_RESTART_BUDGET: 45 minutes
  ROLLCALL_MAX_RESTARTS: 5
  ROLLCALL_RACK_ROLLS: true
  ROLLCALL_IGNORE_TOPICS: '^tmp\..*$, "scratch": 1'
tls:
  ca: {secret: certificates}
  client: {secret: certificates}
podMonitor:
  enabled: true
  endpoint:
    scrapeTimeout: 5s
prometheusRule:
  enabled: true
  labels: {team: streams}
  runbooksUrl: https://docs.example.com/runbooks
  grafanaUrl: https://grafana.example.com/
alertmanagerConfig:
  enabled: true
  alsoHold:
    cluster: [Replicas (ours)]
    broker: [BrokerDown]
  receivers:
    pager:
      pagerdutyConfigs:
        - routingKey: {name: pagerduty, key: routing-key}
    ticket:
      slackConfigs:
        - apiURL: {name: slack, key: url}
dashboards:
  enabled: true
  annotations: {grafana_folder: Kafka}
persistence: {enabled: true, storageClass: fast}
image: {repository: registry.example.com/rollcall, tag: "1.10"}
imagePullSecrets: [{name: registry}]
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: monitoring, operator: Exists}]
podLabels: {team: streams}
podAnnotations: {owner: streams}
extraEnv: [{name: TZ, value: Europe/Oslo}]
