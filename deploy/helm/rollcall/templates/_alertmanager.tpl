{{/*
Takes matchers as alertmanager.yml writes them, and further names for the
alertname pattern. Gives them as the operator's objects.
*/}}
{{- define "rollcall.matchers" -}}
{{- $form := `^(\w+) (=|!=|=~|!~) "([^"\\]*)"$` }}
{{- $more := last . }}
{{- $matchers := list }}
{{- range $text := first . }}
  {{- if not (regexMatch $form $text) }}{{ fail (printf "alertmanager.yml: cannot convert the matcher %s" $text) }}{{ end }}
  {{- $name := regexReplaceAll $form $text "${1}" }}
  {{- $value := regexReplaceAll $form $text "${3}" }}
  {{- if eq $name "alertname" }}
    {{- range $more }}{{ $value = printf "%s|%s" $value (regexQuoteMeta .) }}{{ end }}
  {{- end }}
  {{- $matchers = append $matchers (dict "name" $name "matchType" (regexReplaceAll $form $text "${2}") "value" $value) }}
{{- end }}
{{- toRawJson $matchers }}
{{- end }}

{{/* Takes a route of alertmanager.yml, and gives it with the operator's field names. */}}
{{- define "rollcall.route" -}}
{{- $route := dict }}
{{- range $field, $value := . }}
  {{- $_ := set $route (camelcase $field | untitle) $value }}
{{- end }}
{{- set $route "matchers" (include "rollcall.matchers" (list .matchers list) | fromJsonArray) | toJson }}
{{- end }}
