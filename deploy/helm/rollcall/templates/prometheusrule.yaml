{{- if .Values.prometheusRule.enabled }}
{{- $rules := include "rollcall.rules" . | fromYaml }}
{{- $namespace := include "rollcall.alertNamespace" . }}
{{- $routed := include "rollcall.alertNamespaces" . | fromJsonArray | join "|" }}
{{- $links := dict "runbook_url" (list "docs/runbooks" .Values.prometheusRule.runbooksUrl) "dashboard_url" (list "http://localhost:3000" .Values.prometheusRule.grafanaUrl) }}
{{- range $group := $rules.groups }}
  {{- range $rule := $group.rules }}
    {{- if $rule.alert }}
      {{- if include "rollcall.isFleet" $ }}
        {{- /* An alert keeps its cluster's namespace. One with none, or with one that has no route, gets the default. */}}
        {{- $kept := printf `label_replace(%s, "namespace", "$1", "namespace", "(%s)|.*")` (trim $rule.expr) $routed }}
        {{- $_ := set $rule "expr" (printf `label_replace(%s, "namespace", %q, "namespace", "")` $kept $namespace) }}
      {{- else }}
        {{- $_ := set $rule.labels "namespace" $namespace }}
      {{- end }}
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
