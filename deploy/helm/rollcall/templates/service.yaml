{{- if .Values.daemon.enabled }}
# For the status page and the API. Prometheus must scrape each pod, never this.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "rollcall.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rollcall.labels" . | nindent 4 }}
spec:
  selector: {{- include "rollcall.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 19308
      targetPort: http
{{- end }}
