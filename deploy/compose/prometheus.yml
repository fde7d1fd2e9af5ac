global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - rollcall.rules.yml
  - stock.rules.yml

scrape_configs:
  - job_name: rollcall
    static_configs:
      - targets: ["rollcall:19308"]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]
