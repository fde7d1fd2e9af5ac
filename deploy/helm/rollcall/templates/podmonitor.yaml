{{- if and .Values.daemon.enabled .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "rollcall.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rollcall.operatorLabels" (list . .Values.podMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "rollcall.selector" . | nindent 6 }}
  podMetricsEndpoints:
    {{- $endpoint := dict "port" "http" "interval" .Values.podMonitor.interval }}
    {{- mergeOverwrite $endpoint (.Values.podMonitor.endpoint | default dict) | list | toYaml | nindent 4 }}
{{- end }}
