{{- if .Values.prometheusRule.enabled }}
{{- $rules := include "rollcall.file" (list . "rollcall.rules.yml") | fromYaml }}
{{- $links := dict "runbook_url" (list "docs/runbooks" .Values.prometheusRule.runbooksUrl) "dashboard_url" (list "http://localhost:3000" .Values.prometheusRule.grafanaUrl) }}
{{- range $group := $rules.groups }}
  {{- range $rule := $group.rules }}
    {{- if $rule.alert }}
      {{- $_ := set $rule.labels "namespace" (include "rollcall.alertNamespace" $) }}
      {{- range $name, $link := $links }}
        {{- with last $link }}{{ $_ := set $rule.annotations $name (get $rule.annotations $name | trimPrefix (first $link) | print (trimSuffix "/" .)) }}{{ end }}
      {{- end }}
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
