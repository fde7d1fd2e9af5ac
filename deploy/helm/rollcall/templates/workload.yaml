{{- if .Values.daemon.enabled }}
apiVersion: apps/v1
kind: {{ .Values.persistence.enabled | ternary "StatefulSet" "Deployment" }}
metadata:
  name: {{ include "rollcall.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rollcall.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  # In an upgrade, Prometheus finds and scrapes each new pod before the next old one goes.
  minReadySeconds: 45
  selector:
    matchLabels: {{- include "rollcall.selector" . | nindent 6 }}
  template: {{- include "rollcall.pod" . | nindent 4 }}
  {{- if .Values.persistence.enabled }}
  serviceName: {{ include "rollcall.fullname" . }}
  # A pod whose zone is down must not keep the other from starting.
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.persistence.size }}
  {{- else }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  {{- end }}
{{- end }}
