{{- define "rollcall.pod" -}}
{{- $daemon := include "rollcall.daemon" . | fromJson -}}
metadata:
  labels:
    {{- merge (include "rollcall.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 4 }}
  {{- $annotations := dict }}
  {{- if not .Values.podMonitor.enabled }}
  {{- $annotations = dict "prometheus.io/scrape" "true" "prometheus.io/port" "19308" }}
  {{- end }}
  {{- with mergeOverwrite $annotations (.Values.podAnnotations | default dict) }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ include "rollcall.serviceAccountName" . | quote }}
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext: {{- toYaml .Values.podSecurityContext | nindent 4 }}
  {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- if $value }}
  {{- dict $field $value | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- with .Values.topologySpreadConstraints }}
  topologySpreadConstraints:
    {{- $own := dict "labelSelector" (dict "matchLabels" (include "rollcall.selector" $ | fromYaml)) }}
    {{- range . }}
    - {{ hasKey . "labelSelector" | ternary . (merge (deepCopy .) $own) | toYaml | indent 6 | trim }}
    {{- end }}
  {{- end }}
  containers:
    - name: rollcall
      image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args: [serve]
      env:
        {{- range $name, $value := $daemon.settings }}
        {{- if $value }}
        - name: {{ $name }}
          value: {{ $value | quote }}
        {{- end }}
        {{- end }}
        {{- with .Values.extraEnv }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      ports:
        - name: http
          containerPort: 19308
      # Neither probe depends on Kafka: rollcall must stay up to report an outage.
      {{- range $probe := list "livenessProbe" "readinessProbe" }}
      {{ $probe }}:
        {{- if $daemon.settings.ROLLCALL_WEB_CONFIG_FILE }}
        exec:
          command: [rollcall, healthcheck]
        {{- else }}
        httpGet:
          path: /healthz
          port: http
        {{- end }}
        timeoutSeconds: 5
      {{- end }}
      resources: {{- include "rollcall.resources" . | nindent 8 }}
      securityContext: {{- toYaml .Values.securityContext | nindent 8 }}
      volumeMounts:
        - name: state
          mountPath: /var/lib/rollcall
        {{- if $daemon.file }}
        - name: clusters
          mountPath: /etc/rollcall/clusters
          readOnly: true
        {{- end }}
        {{- range $directory, $mount := $daemon.mounts }}
        - name: {{ $mount.volume }}
          mountPath: /etc/rollcall/{{ $directory }}
          readOnly: true
        {{- end }}
        {{- with .Values.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumes:
    {{- if not .Values.persistence.enabled }}
    - name: state
      emptyDir: {}
    {{- end }}
    {{- if $daemon.file }}
    - name: clusters
      configMap:
        name: {{ include "rollcall.fullname" . }}-clusters
    {{- end }}
    {{- range $daemon.mounts }}
    - name: {{ .volume }}
      secret:
        secretName: {{ .secret | quote }}
        {{- if .optional }}
        optional: true
        {{- end }}
        {{- if not .whole }}
        items:
          {{- range .keys }}
          - key: {{ quote . }}
            path: {{ quote . }}
          {{- end }}
        {{- end }}
    {{- end }}
    {{- with .Values.extraVolumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
