rule_files: [../rollcall.rules.yml]
evaluation_interval: 5s
tests:
  - name: 'quiet: two instances of one cluster, and another under its own name'
    interval: 15s
    input_series:
      - {series: 'rollcall_cluster_info{kafka_cluster="prod",instance="a",cluster_id="one",mode="kraft"}', values: '1x20'}
      - {series: 'rollcall_cluster_info{kafka_cluster="prod",instance="b",cluster_id="one",mode="kraft"}', values: '1x20'}
      - {series: 'rollcall_cluster_info{kafka_cluster="other",instance="c",cluster_id="two",mode="kraft"}', values: '1x20'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (max_over_time(ALERTS{alertname="RollcallNameCollision",alertstate="firing"}[1h]))
        eval_time: 2m
        exp_samples: []

  - name: 'firing: two clusters under one name'
    interval: 15s
    input_series:
      - {series: 'rollcall_cluster_info{kafka_cluster="prod",instance="a",cluster_id="one",mode="kraft"}', values: '1x20'}
      - {series: 'rollcall_cluster_info{kafka_cluster="prod",instance="b",cluster_id="two",mode="kraft"}', values: '1x20'}
    alert_rule_test:
      - alertname: RollcallNameCollision
        eval_time: 1m
        exp_alerts:
          - exp_labels: {kafka_cluster: "prod", severity: "warning"}
            exp_annotations:
              summary: "More than one Kafka cluster goes by the name prod, so nothing is suppressed for it."
              description: |-
                a has seen cluster id one.
                b has seen cluster id two.
                Give each cluster its own ROLLCALL_CLUSTER_NAME. If one instance has seen both, its brokers' addresses now lead to another cluster.
              runbook_url: "docs/runbooks/RollcallNameCollision.md"
              dashboard_url: "http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster=prod"

  - name: 'firing: the cluster was replaced'
    interval: 15s
    input_series:
      - {series: 'rollcall_cluster_info{kafka_cluster="prod",instance="a",cluster_id="one",mode="kraft"}', values: '1x3 stale'}
      - {series: 'rollcall_cluster_info{kafka_cluster="prod",instance="a",cluster_id="two",mode="kraft"}', values: '_x4 1x40'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="RollcallNameCollision",alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{kafka_cluster="prod"}', value: 1}
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="RollcallNameCollision",alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{kafka_cluster="prod"}', value: 1}
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="RollcallNameCollision",alertstate="firing"})
        eval_time: 4m
        exp_samples: []

  - name: 'missing: one of the two is gone'
    interval: 15s
    input_series:
      - {series: 'rollcall_cluster_info{kafka_cluster="prod",instance="a",cluster_id="one",mode="kraft"}', values: '1x40'}
      - {series: 'rollcall_cluster_info{kafka_cluster="prod",instance="b",cluster_id="two",mode="kraft"}', values: '1x3 stale'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="RollcallNameCollision",alertstate="firing"})
        eval_time: 4m
        exp_samples: []
