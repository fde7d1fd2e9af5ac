{{/*
Gives `settings`, the daemon's environment, and `secrets`, which maps each
directory under /etc/rollcall to its Secret and to the keys that it shows
(all, if none is named). Explicit values win over Strimzi's names.
*/}}
{{- define "rollcall.connection" -}}
{{- $v := .Values }}
{{- $brokers := $v.brokers | default list | join "," }}
{{- $name := $v.clusterName }}
{{- $ca := dict "name" $v.tls.ca.secret "keys" (list $v.tls.ca.key) }}
{{- $client := dict "name" $v.tls.client.secret "keys" (list $v.tls.client.certificateKey $v.tls.client.privateKeyKey) }}
{{- $password := dict "name" $v.sasl.password.secret "keys" (list $v.sasl.password.key) }}
{{- $mechanism := $v.sasl.mechanism }}
{{- $username := $v.sasl.username }}

{{- with $v.strimzi.cluster }}
  {{- $brokers = $brokers | default (printf "%s-kafka-bootstrap.%s.svc:%d" . $.Release.Namespace (ternary 9093 9092 $v.strimzi.tls)) }}
  {{- $name = $name | default (printf "%s/%s" $.Release.Namespace .) }}
  {{- if and $v.strimzi.tls (not $ca.name) (not $v.tls.enabled) }}
    {{- /* Every key: while Strimzi replaces the CA, the brokers still show the old one, under a dated name. */}}
    {{- $ca = dict "name" (printf "%s-cluster-ca-cert" .) "keys" list }}
  {{- end }}
{{- end }}
{{- with $v.strimzi.user }}
  {{- if not $v.strimzi.cluster }}{{ fail "strimzi.user needs strimzi.cluster" }}{{ end }}
  {{- if eq $v.strimzi.authentication "scram-sha-512" }}
    {{- $mechanism = $mechanism | default "SCRAM-SHA-512" }}
    {{- $username = $username | default . }}
    {{- if not $password.name }}{{ $password = dict "name" . "keys" (list "password") }}{{ end }}
  {{- else if not $v.strimzi.tls }}
    {{- fail "strimzi.authentication=tls needs strimzi.tls: for a plain listener, use scram-sha-512" }}
  {{- else if not $client.name }}
    {{- $client = dict "name" . "keys" (list "user.crt" "user.key") }}
  {{- end }}
{{- end }}

{{- if and $password.name (not (or $mechanism $v.msk.clusterArn $v.clientProperties.secret)) }}
  {{- fail "sasl.password needs sasl.mechanism" }}
{{- end }}
{{- if not (or $brokers $v.msk.clusterArn $v.clientProperties.secret) }}
  {{- fail "name a Kafka cluster: set brokers, strimzi.cluster, msk.clusterArn or clientProperties.secret" }}
{{- end }}

{{- $settings := dict
  "ROLLCALL_BROKERS" $brokers
  "ROLLCALL_CLUSTER_NAME" $name
  "ROLLCALL_STATE_DIR" "/var/lib/rollcall"
  "ROLLCALL_MSK_CLUSTER_ARN" $v.msk.clusterArn
  "ROLLCALL_TLS" (ternary "true" "" $v.tls.enabled)
  "ROLLCALL_SASL_MECHANISM" $mechanism
  "ROLLCALL_SASL_USERNAME" $username }}
{{- $secrets := dict }}
{{- if $ca.name }}
  {{- $_ := set $secrets "ca" $ca }}
  {{- $_ = set $settings "ROLLCALL_TLS_CA_FILE" (prepend $ca.keys "/etc/rollcall/ca" | join "/") }}
{{- end }}
{{- if $client.name }}
  {{- $_ := set $secrets "client" $client }}
  {{- $_ = set $settings "ROLLCALL_TLS_CERT_FILE" (printf "/etc/rollcall/client/%s" (first $client.keys)) }}
  {{- $_ = set $settings "ROLLCALL_TLS_KEY_FILE" (printf "/etc/rollcall/client/%s" (last $client.keys)) }}
{{- end }}
{{- if $password.name }}
  {{- $_ := set $secrets "sasl" $password }}
  {{- $_ = set $settings "ROLLCALL_SASL_PASSWORD_FILE" (printf "/etc/rollcall/sasl/%s" (first $password.keys)) }}
{{- end }}
{{- with $v.clientProperties.secret }}
  {{- $_ := set $secrets "properties" (dict "name" . "keys" list) }}
  {{- $_ = set $settings "ROLLCALL_CLIENT_PROPERTIES" (printf "/etc/rollcall/properties/%s" $v.clientProperties.key) }}
{{- end }}
{{- range $setting, $value := $v.settings }}
  {{- if not (kindIs "invalid" $value) }}{{ $_ := set $settings $setting (toString $value) }}{{ end }}
{{- end }}
{{- dict "settings" $settings "secrets" $secrets | toYaml }}
{{- end }}
