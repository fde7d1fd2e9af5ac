# Scrapes the sidecars in its own namespace, whether or not their brokers are ready.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: rollcall-sidecar
  labels:
    release: kube-prometheus-stack # EDIT: the name of that chart's release
spec:
  selector:
    matchLabels:
      rollcall: sidecar
  podMetricsEndpoints:
    - port: rollcall
      interval: 5s
