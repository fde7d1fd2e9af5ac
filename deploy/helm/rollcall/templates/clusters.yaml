{{- if and .Values.daemon.enabled (include "rollcall.isFleet" .) }}
# The pods have no checksum of this: the daemon follows the file, and keeps its memory of each cluster.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "rollcall.fullname" . }}-clusters
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rollcall.labels" . | nindent 4 }}
data:
  {{- $file := (include "rollcall.daemon" . | fromJson).file }}
  {{ $file.name }}: |
    {{- toYaml $file.content | nindent 4 }}
{{- end }}
