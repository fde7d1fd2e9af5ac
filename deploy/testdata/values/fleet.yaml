labels: {env: prod}
settings:
  ROLLCALL_RESTART_BUDGET: 30m
  ROLLCALL_LOG_LEVEL: debug
# A default login, which the Strimzi clusters must not take.
tls:
  ca: {secret: certificates}
sasl:
  mechanism: PLAIN
  username: shared
  password: {secret: passwords}
strimzi: {user: rollcall}
adminToken: {secret: admin}
notifications:
  pagerduty: {secret: pagerduty}
  heartbeat: {secret: heartbeats}
clusters:
  - strimzi: {cluster: my-cluster}
    notifications:
      heartbeat: {key: my-cluster}
  - namespace: payments
    strimzi: {cluster: my-cluster, caSecret: payments-ca, secretPrefix: payments-, authentication: scram-sha-512}
    labels: {team: payments, env: null}
    settings: {ROLLCALL_RESTART_BUDGET: null, ROLLCALL_MAX_RESTARTS: 5}
    notifications:
      pagerduty: {secret: ""}
      slack: {secret: slack}
  - strimzi: {cluster: open, tls: false, user: ""}
  - name: legacy
    brokers: [kafka-1:9092, kafka-2:9092]
    sasl:
      password: {key: legacy}
  - name: plain
    brokers: kafka-3:9092
    tls: {enabled: false}
    sasl: {mechanism: ""}
  - name: java
    clientProperties: {secret: kafka-client}
  - msk:
      clusterArn: arn:aws:kafka:eu-west-1:123456789012:cluster/events/0b1e6c52-7d3a-4f08-9c41-5a2e8d7f6b90-3
    sasl: {mechanism: AWS_MSK_IAM}
    tls:
      ca: {secret: ""}
discover:
  - region: [eu-west-1, us-east-1]
    tags: {env: prod, watched: true}
    namespace: payments
    sasl: {mechanism: AWS_MSK_IAM}
podMonitor: {enabled: true}
prometheusRule: {enabled: true}
alertmanagerConfig:
  enabled: true
  receivers:
    pager:
      pagerdutyConfigs:
        - routingKey: {name: pagerduty, key: routing-key}
