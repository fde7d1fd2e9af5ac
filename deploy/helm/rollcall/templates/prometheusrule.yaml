{{- if .Values.prometheusRule.enabled }}
{{- $rules := include "rollcall.file" (list . "rollcall.rules.yml") | fromYaml }}
{{- range $group := $rules.groups }}
  {{- range $rule := $group.rules }}
    {{- if $rule.alert }}
      {{- $_ := set $rule.labels "namespace" (include "rollcall.alertNamespace" $) }}
    {{- else if eq $rule.record "links:rollcall:info" }}
      {{- with $.Values.prometheusRule.runbooksUrl }}{{ $_ := set $rule.labels "runbooks" (trimSuffix "/" .) }}{{ end }}
      {{- with $.Values.prometheusRule.grafanaUrl }}{{ $_ := set $rule.labels "grafana" (trimSuffix "/" .) }}{{ end }}
    {{- end }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "rollcall.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rollcall.operatorLabels" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec: {{- toYaml $rules | nindent 2 }}
{{- end }}
