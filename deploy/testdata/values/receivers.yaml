brokers: kafka:9092
labels: {team: payments, sites: "a, b"}
adminToken: {secret: admin}
notifications:
  pagerduty: {secret: pagerduty}
  slack: {secret: urls}
  webhook: {secret: urls, key: webhook}
  heartbeat: {secret: urls, key: heartbeat}
