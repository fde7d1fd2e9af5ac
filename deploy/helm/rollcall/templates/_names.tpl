{{/* A StatefulSet's name must leave room for a revision's hash in a label. */}}
{{- define "rollcall.fullname" -}}
{{- $name := contains "rollcall" .Release.Name | ternary .Release.Name (printf "%s-rollcall" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "rollcall.serviceAccountName" -}}
{{- $fallback := .Values.serviceAccount.create | ternary (include "rollcall.fullname" .) "default" -}}
{{- .Values.serviceAccount.name | default $fallback -}}
{{- end }}

{{- define "rollcall.alertNamespace" -}}
{{- .Values.alertmanagerConfig.namespace | default .Release.Namespace -}}
{{- end }}

{{- define "rollcall.selector" -}}
app.kubernetes.io/name: rollcall
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "rollcall.labels" -}}
{{ include "rollcall.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes the root and a resource's own labels. */}}
{{- define "rollcall.operatorLabels" -}}
{{- $root := first . }}
{{- $labels := include "rollcall.labels" $root | fromYaml }}
{{- with $root.Values.prometheusRelease }}{{ $_ := set $labels "release" . }}{{ end }}
{{- mergeOverwrite $labels (last . | default dict) | toYaml }}
{{- end }}

{{/* Takes the root and a name under files/, which holds only links to rules/ and dashboards/. */}}
{{- define "rollcall.file" -}}
{{- $content := (first .).Files.Get (printf "files/%s" (last .)) }}
{{- if not (contains "\n" (trim $content)) }}
{{- fail (printf "files/%s is missing or is no longer a link: check out with core.symlinks=true, and move the chart with `helm package`" (last .)) }}
{{- end }}
{{- $content }}
{{- end }}
