{{- if and .Values.msk.roleArn (not .Values.serviceAccount.create) }}
{{- fail "msk.roleArn needs serviceAccount.create: annotate an existing service account yourself" }}
{{- end }}
{{- if and .Values.daemon.enabled .Values.serviceAccount.create }}
{{- $annotations := deepCopy (.Values.serviceAccount.annotations | default dict) }}
{{- with .Values.msk.roleArn }}{{ $_ := set $annotations "eks.amazonaws.com/role-arn" . }}{{ end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "rollcall.serviceAccountName" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rollcall.labels" . | nindent 4 }}
  {{- with $annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
# EKS mounts a token of its own for the IAM role.
automountServiceAccountToken: false
{{- end }}
