rule_files: [../rollcall.rules.yml]
evaluation_interval: 5s
tests:
  - name: 'quiet: suppression lingers, and every broker is there'
    interval: 15s
    input_series:
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '0+15x160'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '-900+0x160'}
      - {series: 'rollcall_up{kafka_cluster="prod",instance="a"}', values: '1x160'}
      - {series: 'rollcall_suppress{kafka_cluster="prod",instance="a"}', values: '1x160'}
      - {series: 'rollcall_broker_departure{kafka_cluster="prod",instance="a",broker="2",departure="orderly"}', values: '0x160'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (max_over_time(ALERTS{alertname="KafkaBrokerRestarting",alertstate="firing"}[1h]))
        eval_time: 2m
        exp_samples: []

  - name: 'firing: for that broker, through its absence and two minutes more'
    interval: 15s
    input_series:
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '0+15x160'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '-900+0x160'}
      - {series: 'rollcall_up{kafka_cluster="prod",instance="a"}', values: '1x160'}
      - {series: 'rollcall_suppress{kafka_cluster="prod",instance="a"}', values: '1x160'}
      - {series: 'rollcall_broker_departure{kafka_cluster="prod",instance="a",broker="1",departure="orderly"}', values: '0x160'}
      - {series: 'rollcall_broker_departure{kafka_cluster="prod",instance="a",broker="2",departure="orderly"}', values: '0 1x39 0x40'}
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="b"}', values: '0+15x160'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",instance="b"}', values: '-900+0x160'}
      - {series: 'rollcall_up{kafka_cluster="prod",instance="b"}', values: '1x160'}
      - {series: 'rollcall_suppress{kafka_cluster="prod",instance="b"}', values: '1x160'}
      - {series: 'rollcall_broker_departure{kafka_cluster="prod",instance="b",broker="2",departure="orderly"}', values: '0 1x39 0x40'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaBrokerRestarting",alertstate="firing"})
        eval_time: 15s
        exp_samples:
          - {labels: '{kafka_cluster="prod",broker="2"}', value: 1}
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaBrokerRestarting",alertstate="firing"})
        eval_time: 11m55s
        exp_samples:
          - {labels: '{kafka_cluster="prod",broker="2"}', value: 1}
      - expr: group(count_over_time(ALERTS{alertname="KafkaBrokerRestarting"}[700s]) >= 700 / 5) # without a gap
        eval_time: 11m55s
        exp_samples: [{labels: '{}', value: 1}]
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaBrokerRestarting",alertstate="firing"})
        eval_time: 12m5s
        exp_samples: []
    alert_rule_test:
      - alertname: KafkaBrokerRestarting
        eval_time: 1m
        exp_alerts:
          - exp_labels: {kafka_cluster: "prod", broker: "2", severity: "none"}
            exp_annotations:
              summary: "Broker 2 of Kafka cluster prod is restarting, or has just done so."
              runbook_url: "docs/runbooks/KafkaBrokerRestarting.md"
              dashboard_url: "http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster=prod"

  - name: 'firing: after a crash that is being suppressed'
    interval: 15s
    input_series:
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '0+15x160'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '-900+0x160'}
      - {series: 'rollcall_up{kafka_cluster="prod",instance="a"}', values: '1x160'}
      - {series: 'rollcall_suppress{kafka_cluster="prod",instance="a"}', values: '1x160'}
      - {series: 'rollcall_broker_departure{kafka_cluster="prod",instance="a",broker="2",departure="crash"}', values: '1x20'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaBrokerRestarting",alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{kafka_cluster="prod",broker="2"}', value: 1}

  - name: 'quiet: no tail once suppression has ended'
    interval: 15s
    input_series:
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '0+15x160'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '-900+0x160'}
      - {series: 'rollcall_up{kafka_cluster="prod",instance="a"}', values: '1x160'}
      - {series: 'rollcall_suppress{kafka_cluster="prod",instance="a"}', values: '1x3 0x20'}
      - {series: 'rollcall_broker_departure{kafka_cluster="prod",instance="a",broker="2",departure="orderly"}', values: '1x20'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaBrokerRestarting",alertstate="firing"})
        eval_time: 55s
        exp_samples:
          - {labels: '{kafka_cluster="prod",broker="2"}', value: 1}
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaBrokerRestarting",alertstate="firing"})
        eval_time: 1m
        exp_samples: []

  - name: 'firing: a sidecar whose target has a broker label of its own'
    interval: 15s
    input_series:
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="a",broker="1"}', values: '0+15x20'}
      - {series: 'rollcall_suppress{kafka_cluster="prod",instance="a",broker="1"}', values: '1x20'}
      - {series: 'rollcall_broker_departure{kafka_cluster="prod",instance="a",broker="1",exported_broker="2",departure="orderly"}', values: '1x20'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaBrokerRestarting",alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{kafka_cluster="prod",broker="2"}', value: 1}

  - name: 'quiet: a stuck instance still shows an old absence'
    interval: 15s
    input_series:
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '0+15x160'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '-900+0x160'}
      - {series: 'rollcall_up{kafka_cluster="prod",instance="a"}', values: '1x160'}
      - {series: 'rollcall_suppress{kafka_cluster="prod",instance="a"}', values: '1x160'}
      - {series: 'rollcall_broker_departure{kafka_cluster="prod",instance="a",broker="2",departure="orderly"}', values: '0x160'}
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="b"}', values: '0x160'}
      - {series: 'rollcall_broker_departure{kafka_cluster="prod",instance="b",broker="2",departure="orderly"}', values: '1x160'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaBrokerRestarting",alertstate="firing"})
        eval_time: 1m
        exp_samples: []

  - name: 'missing: the only instance dies'
    interval: 15s
    input_series:
      - {series: 'rollcall_last_step_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '0+15x4 stale'}
      - {series: 'rollcall_start_timestamp_seconds{kafka_cluster="prod",instance="a"}', values: '-900+0x4 stale'}
      - {series: 'rollcall_up{kafka_cluster="prod",instance="a"}', values: '1x4 stale'}
      - {series: 'rollcall_suppress{kafka_cluster="prod",instance="a"}', values: '1x4 stale'}
      - {series: 'rollcall_broker_departure{kafka_cluster="prod",instance="a",broker="2",departure="orderly"}', values: '1x4 stale'}
    promql_expr_test:
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaBrokerRestarting",alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{kafka_cluster="prod",broker="2"}', value: 1}
      - expr: group without (alertname, alertstate, severity) (ALERTS{alertname="KafkaBrokerRestarting",alertstate="firing"})
        eval_time: 105s
        exp_samples: []
