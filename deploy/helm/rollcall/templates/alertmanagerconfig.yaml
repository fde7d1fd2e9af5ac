{{- if .Values.alertmanagerConfig.enabled }}
{{- $options := .Values.alertmanagerConfig }}
{{- $shipped := include "rollcall.file" (list . "alertmanager.yml") | fromYaml }}

{{- /* A route to a receiver with no integration would swallow its pages, so it is left out. */}}
{{- $receivers := list (dict "name" "nobody") }}
{{- $routes := list }}
{{- $routed := list }}
{{- range $shipped.route.routes }}
  {{- $integrations := get $options.receivers .receiver }}
  {{- if $integrations }}{{ $receivers = append $receivers (merge (dict "name" .receiver) $integrations) }}{{ end }}
  {{- if or $integrations (eq .receiver "nobody") }}
    {{- $route := include "rollcall.route" . | fromJson }}
    {{- $routes = append $routes $route }}
    {{- $routed = append $routed (first $route.matchers).value }}
  {{- end }}
{{- end }}

{{- $namespaces := list (include "rollcall.alertNamespace" .) }}
{{- if dig "perNamespace" true $options }}{{ $namespaces = include "rollcall.alertNamespaces" . | fromJsonArray }}{{ end }}
{{- range $namespace := $namespaces }}
---
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata:
  name: {{ include "rollcall.fullname" $ }}
  namespace: {{ quote $namespace }}
  labels: {{- include "rollcall.operatorLabels" (list $ $options.labels) | nindent 4 }}
spec:
  route:
    receiver: nobody
    # Without this, the route would take every alert of the namespace from your default receiver.
    matchers:
      - name: alertname
        matchType: =~
        value: {{ join "|" $routed | quote }}
      {{- if gt (len $namespaces) 1 }}
      # Where the operator does not add this itself, each namespace's copy would send every page.
      - name: namespace
        matchType: "="
        value: {{ quote $namespace }}
      {{- end }}
    routes:
      {{- range $routes }}
      - {{ toJson . }}
      {{- end }}
  receivers: {{- toYaml $receivers | nindent 4 }}
  {{- if $options.inhibit }}
  inhibitRules:
    {{- range $shipped.inhibit_rules }}
    {{- $more := has "broker" .equal | ternary $options.alsoHold.broker $options.alsoHold.cluster }}
    - sourceMatch: {{ include "rollcall.matchers" (list .source_matchers list) }}
      targetMatch: {{ include "rollcall.matchers" (list .target_matchers $more) }}
      equal: {{ toJson .equal }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
