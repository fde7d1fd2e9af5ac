{{- if .Values.dashboards.enabled }}
{{- range $name := list "maintenance" "fleet" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "rollcall.fullname" $ }}-{{ $name }}
  namespace: {{ $.Values.dashboards.namespace | default $.Release.Namespace | quote }}
  labels:
    {{- merge (include "rollcall.labels" $ | fromYaml) ($.Values.dashboards.labels | default dict) | toYaml | nindent 4 }}
  {{- with $.Values.dashboards.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  rollcall-{{ $name }}.json: |
    {{- include "rollcall.file" (list $ (printf "%s.json" $name)) | trim | nindent 4 }}
{{- end }}
{{- end }}
