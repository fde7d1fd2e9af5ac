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
    {{- $endpoint = mergeOverwrite $endpoint (.Values.podMonitor.endpoint | default dict) }}
    {{- if include "rollcall.isFleet" . }}
    {{- /* The pod's namespace displaces each cluster's. honorLabels would do too, but a Prometheus may override that. */}}
    {{- $restore := list
      (dict "action" "replace" "sourceLabels" (list "exported_namespace") "regex" "(.+)" "targetLabel" "namespace")
      (dict "action" "labeldrop" "regex" "exported_namespace") }}
    {{- $_ := set $endpoint "metricRelabelings" (concat $restore ($endpoint.metricRelabelings | default list)) }}
    {{- end }}
    {{- list $endpoint | toYaml | nindent 4 }}
{{- end }}
