{{/*
Takes `own`, the values of one cluster, `top`, the top-level values, and `namespace`, where its Strimzi resources are.
An entry of a fleet also has `inherits`, and `at`, which begins its errors.

Gives `settings`, and `secrets`, which maps a purpose to a Secret's `name` and to `files`: the key that
each setting names, or "" for the directory. With `whole`, all its keys are needed.
An empty setting turns off an inherited one. Explicit values win over Strimzi's names.
*/}}
{{- define "rollcall.connection" -}}
{{- $own := .own }}
{{- $settings := dict }}
{{- $secrets := include "rollcall.namedSecrets" . | fromJson }}
{{- with $own.brokers }}{{ $_ := set $settings "ROLLCALL_BROKERS" (join "," .) }}{{ end }}
{{- with $own.name | default $own.clusterName }}{{ $_ := set $settings "ROLLCALL_CLUSTER_NAME" . }}{{ end }}
{{- with dig "msk" "clusterArn" "" $own }}{{ $_ := set $settings "ROLLCALL_MSK_CLUSTER_ARN" . }}{{ end }}
{{- if hasKey ($own.tls | default dict) "enabled" }}
  {{- $_ := set $settings "ROLLCALL_TLS" (ternary "true" "" $own.tls.enabled) }}
{{- end }}
{{- range $field, $value := pick ($own.sasl | default dict) "mechanism" "username" }}
  {{- $_ := set $settings (printf "ROLLCALL_SASL_%s" (upper $field)) $value }}
{{- end }}

{{- if dig "strimzi" "cluster" "" $own }}
  {{- include "rollcall.addStrimzi" (dict "own" $own "top" .top "at" .at "namespace" .namespace "settings" $settings "secrets" $secrets) }}
{{- end }}
{{- range $setting, $value := $own.settings }}
  {{- if not (kindIs "invalid" $value) }}{{ $_ := set $settings $setting (toString $value) }}
  {{- else if $.inherits }}{{ $_ := set $settings $setting "" }}{{ end }}
{{- end }}
{{- dict "settings" $settings "secrets" $secrets | toJson }}
{{- end }}

{{/* Gives the Secrets that `own` names. The Secret or key that it leaves out is that of `top`. */}}
{{- define "rollcall.namedSecrets" -}}
{{- $purposes := dict
  "ca" (list "tls.ca" (dict "ROLLCALL_TLS_CA_FILE" "key"))
  "client" (list "tls.client" (dict "ROLLCALL_TLS_CERT_FILE" "certificateKey" "ROLLCALL_TLS_KEY_FILE" "privateKeyKey"))
  "sasl" (list "sasl.password" (dict "ROLLCALL_SASL_PASSWORD_FILE" "key"))
  "properties" (list "clientProperties" (dict "ROLLCALL_CLIENT_PROPERTIES" "key"))
  "admin-token" (list "adminToken" (dict "ROLLCALL_ADMIN_TOKEN_FILE" "key"))
  "pagerduty" (list "notifications.pagerduty" (dict "ROLLCALL_PAGERDUTY_KEY_FILE" "key"))
  "slack" (list "notifications.slack" (dict "ROLLCALL_SLACK_URL_FILE" "key"))
  "webhook" (list "notifications.webhook" (dict "ROLLCALL_WEBHOOK_URL_FILE" "key"))
  "heartbeat" (list "notifications.heartbeat" (dict "ROLLCALL_HEARTBEAT_URL_FILE" "key")) }}
{{- $secrets := dict }}
{{- range $purpose, $spec := $purposes }}
  {{- $own := $.own }}
  {{- $top := $.top }}
  {{- range splitList "." (first $spec) }}
    {{- $own = get $own . | default dict }}
    {{- $top = get $top . | default dict }}
  {{- end }}
  {{- if $own }}
    {{- $at := printf "%s%s" ($.at | default "") (first $spec) }}
    {{- $name := hasKey $own "secret" | ternary $own.secret $top.secret | default "" }}
    {{- if and $.inherits (not $name) (not (hasKey $own "secret")) }}{{ fail (printf "%s needs a secret" $at) }}{{ end }}
    {{- $files := dict }}
    {{- range $setting, $field := last $spec }}
      {{- $key := get $own $field | default (get $top $field) }}
      {{- if and $name (not $key) }}{{ fail (printf "%s needs a %s: --reuse-values leaves out the defaults of a newer chart, and --reset-then-reuse-values does not" $at $field) }}{{ end }}
      {{- $_ := set $files $setting $key }}
    {{- end }}
    {{- $_ := set $secrets $purpose (dict "name" $name "files" $files "whole" (eq $purpose "properties")) }}
  {{- end }}
{{- end }}
{{- toJson $secrets }}
{{- end }}

{{/* Fills in what `settings` and `secrets` lack from Strimzi's names. */}}
{{- define "rollcall.addStrimzi" -}}
{{- $strimzi := deepCopy .top.strimzi }}
{{- range $field, $value := .own.strimzi }}{{ $_ := set $strimzi $field $value }}{{ end }}
{{- $names := dict
  "ROLLCALL_BROKERS" (printf "%s-kafka-bootstrap.%s.svc:%d" $strimzi.cluster .namespace (ternary 9093 9092 $strimzi.tls))
  "ROLLCALL_CLUSTER_NAME" (printf "%s/%s" .namespace $strimzi.cluster) }}
{{- $secrets := dict }}
{{- if and $strimzi.tls (not .settings.ROLLCALL_TLS) }}
  {{- /* Every key: while Strimzi replaces the CA, the brokers still show the old one, under a dated name. */}}
  {{- $name := $strimzi.caSecret | default (printf "%s-cluster-ca-cert" $strimzi.cluster) }}
  {{- $_ := set $secrets "ca" (dict "name" $name "files" (dict "ROLLCALL_TLS_CA_FILE" "") "whole" true "guessed" (not $strimzi.caSecret)) }}
{{- end }}
{{- with $strimzi.user }}
  {{- $secret := dict "name" ($strimzi.userSecret | default (printf "%s%s" ($strimzi.secretPrefix | default "") .)) "guessed" (not $strimzi.userSecret) }}
  {{- if eq $strimzi.authentication "scram-sha-512" }}
    {{- $names = merge $names (dict "ROLLCALL_SASL_MECHANISM" "SCRAM-SHA-512" "ROLLCALL_SASL_USERNAME" .) }}
    {{- $_ := set $secrets "sasl" (set $secret "files" (dict "ROLLCALL_SASL_PASSWORD_FILE" "password")) }}
  {{- else if $strimzi.tls }}
    {{- $_ := set $secrets "client" (set $secret "files" (dict "ROLLCALL_TLS_CERT_FILE" "user.crt" "ROLLCALL_TLS_KEY_FILE" "user.key")) }}
  {{- else }}
    {{- fail (printf "%sstrimzi.authentication=tls needs strimzi.tls: for a plain listener, use scram-sha-512" ($.at | default "")) }}
  {{- end }}
{{- end }}
{{- range $setting, $value := $names }}
  {{- if not (get $.settings $setting) }}{{ $_ := set $.settings $setting $value }}{{ end }}
{{- end }}
{{- range $purpose, $secret := $secrets }}
  {{- if not (dig $purpose "name" "" $.secrets) }}{{ $_ := set $.secrets $purpose $secret }}{{ end }}
{{- end }}
{{- end }}

{{/*
Takes a connection and the `mounts` so far, and adds to both: each Secret to the mounts, and its files to the settings.
A mount is by its directory under /etc/rollcall. With `shared` that follows the Secret's name, so that clusters
may come, go and move without a change to the pod.
*/}}
{{- define "rollcall.mount" -}}
{{- range $purpose, $secret := .connection.secrets }}
  {{- $directory := $.shared | ternary (printf "secrets/%s" $secret.name) $purpose }}
  {{- range $setting, $key := $secret.files }}
    {{- if not (hasKey $.connection.settings $setting) }}
      {{- $path := list "/etc/rollcall" $directory $key | compact | join "/" }}
      {{- $_ := set $.connection.settings $setting (empty $secret.name | ternary "" $path) }}
    {{- end }}
  {{- end }}
  {{- if $secret.name }}
    {{- /* One cluster's missing Secret makes that cluster blind, and must not keep the pod from watching the others. */}}
    {{- $mount := get $.mounts $directory | default (dict "secret" $secret.name "keys" list "optional" $.shared) }}
    {{- $_ := set $mount "volume" ($.shared | ternary (printf "secret-%s" (sha256sum $secret.name | trunc 16)) $purpose) }}
    {{- $_ = set $mount "whole" (or $mount.whole $secret.whole) }}
    {{- range $_, $key := $secret.files }}{{ $_ := set $mount "keys" (append $mount.keys $key | uniq) }}{{ end }}
    {{- if $.shared }}{{ $_ = set $mount "keys" (sortAlpha $mount.keys) }}{{ end }}
    {{- $_ = set $.mounts $directory $mount }}
  {{- end }}
{{- end }}
{{- end }}
