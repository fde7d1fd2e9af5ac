{{/* Gives the shipped rules as `rollcall rules --expect --retired` would print them. */}}
{{- define "rollcall.rules" -}}
{{- $text := include "rollcall.file" (list . "rollcall.rules.yml") }}
{{- $expected := .Values.prometheusRule.expected | default list }}
{{- $edits := dict }}
{{- with $expected }}
  {{- $anchor := "or on () absent(rollcall_up)" }}
  {{- $lines := list }}
  {{- range . }}{{ $lines = append $lines (printf "or on (kafka_cluster) absent(rollcall_up{kafka_cluster=%q})" .) }}{{ end }}
  {{- $_ := set $edits $anchor (append $lines $anchor | join "\n            ") }}
{{- end }}
{{- with .Values.prometheusRule.retired }}
  {{- $names := list }}
  {{- range . }}
    {{- if has . $expected }}{{ fail (printf "prometheusRule: the cluster %q cannot be both expected and retired" .) }}{{ end }}
    {{- $names = append $names (regexQuoteMeta .) }}
  {{- end }}
  {{- $selector := printf "{kafka_cluster!~%q}" (join "|" $names) }}
  {{- $_ := set $edits ":timestamp[1h]) >" (printf ":timestamp%s[1h]) >" $selector) }}
  {{- $_ = set $edits ":open unless" (printf ":open%s unless" $selector) }}
{{- end }}
{{- range $old, $new := $edits }}
  {{- if ne (len (splitList $old $text)) 2 }}{{ fail (printf "rollcall.rules.yml: %q is not there exactly once" $old) }}{{ end }}
  {{- $text = replace $old $new $text }}
{{- end }}
{{- $text }}
{{- end }}
