# For Grafana's provisioning/dashboards directory. Put the JSON files under the path below.
apiVersion: 1
providers:
  - name: rollcall
    folder: Kafka
    type: file
    options:
      path: /usr/share/rollcall/dashboards
