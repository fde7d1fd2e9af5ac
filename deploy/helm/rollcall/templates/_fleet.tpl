{{/* Gives `daemon` its settings, mounts and file. The top-level values are the file's defaults, so that a change to them needs no restart either. */}}
{{- define "rollcall.addFleet" -}}
{{- $root := .root }}
{{- $top := .top }}
{{- $mounts := .daemon.mounts }}
{{- range $value, $set := dict "brokers" $top.brokers "clusterName" $top.clusterName "msk.clusterArn" $top.msk.clusterArn
    "strimzi.cluster" $top.strimzi.cluster "strimzi.caSecret" $top.strimzi.caSecret "strimzi.userSecret" $top.strimzi.userSecret }}
  {{- if $set }}{{ fail (printf "%s is for one cluster, and does not go with clusters or discover: move it into an entry of clusters" $value) }}{{ end }}
{{- end }}

{{- /* The commands read the admin token from the environment too. */}}
{{- $ofProcess := list "ROLLCALL_LOG_LEVEL" "ROLLCALL_WEB_CONFIG_FILE" }}
{{- $process := dict "settings" dict "secrets" (pick .defaults.secrets "admin-token") }}
{{- $_ := unset .defaults.secrets "admin-token" }}
{{- range $setting, $value := .defaults.settings }}
  {{- if or (has $setting $ofProcess) (eq $setting "ROLLCALL_ADMIN_TOKEN_FILE") }}
    {{- $_ = set $process.settings $setting $value }}
    {{- $_ = unset $.defaults.settings $setting }}
  {{- end }}
{{- end }}
{{- include "rollcall.mount" (dict "connection" $process "mounts" $mounts "shared" false) }}
{{- include "rollcall.mount" (dict "connection" .defaults "mounts" $mounts "shared" true) }}
{{- $defaults := dict "labels" (set (deepCopy ($top.labels | default dict)) "namespace" (include "rollcall.alertNamespace" $root)) }}
{{- range $setting, $value := .defaults.settings }}
  {{- if $value }}{{ $_ = set $defaults (include "rollcall.key" $setting) $value }}{{ end }}
{{- end }}

{{- $file := dict "defaults" $defaults }}
{{- $taken := dict }}
{{- range $section := list "clusters" "discover" }}
  {{- $entries := list }}
  {{- range $i, $own := get $root.Values $section | default list }}
    {{- $at := printf "%s[%d]: " $section $i }}
    {{- range $ofProcess }}
      {{- if hasKey ($own.settings | default dict) . }}{{ fail (printf "%s%s is the same for every cluster: move it to the top-level settings" $at .) }}{{ end }}
    {{- end }}
    {{- $given := dict "own" $own "top" $top "at" $at "inherits" true "namespace" ($own.namespace | default $root.Release.Namespace) }}
    {{- include "rollcall.checkLogin" $given }}
    {{- include "rollcall.checkLabels" $given }}
    {{- $connection := include "rollcall.connection" $given | fromJson }}
    {{- include "rollcall.mount" (dict "connection" $connection "mounts" $mounts "shared" true) }}
    {{- include "rollcall.keepLoginApart" (dict "own" $own "settings" $connection.settings) }}
    {{- if eq $section "clusters" }}
      {{- include "rollcall.checkCluster" (dict "connection" $connection "at" $at "taken" $taken) }}
    {{- end }}
    {{- $entry := pick $own "region" "tags" }}
    {{- range $setting, $value := $connection.settings }}{{ $_ = set $entry (include "rollcall.key" $setting) $value }}{{ end }}
    {{- $labels := pick $own "namespace" }}
    {{- range $name, $value := $own.labels }}{{ $_ = set $labels $name ($value | default "") }}{{ end }}
    {{- with $labels }}{{ $_ = set $entry "labels" . }}{{ end }}
    {{- $entries = append $entries $entry }}
  {{- end }}
  {{- with $entries }}{{ $_ = set $file $section . }}{{ end }}
{{- end }}

{{- /* A pod that lacks a Secret of the new file would go blind by following it. It misses its own file instead, and so goes on as it was until it is replaced. */}}
{{- $name := printf "clusters-%s.yml" (toJson $mounts | sha256sum | trunc 8) }}
{{- $_ = set .daemon "settings" (set $process.settings "ROLLCALL_CLUSTERS_FILE" (printf "/etc/rollcall/clusters/%s" $name)) }}
{{- $_ = set .daemon "file" (dict "name" $name "content" $file) }}
{{- end }}

{{/* Takes a setting, and gives its key in the clusters file. */}}
{{- define "rollcall.key" -}}
{{- eq . "ROLLCALL_CLUSTER_NAME" | ternary "name" (trimPrefix "ROLLCALL_" . | lower) }}
{{- end }}

{{/* Keeps the default login from a Strimzi cluster, which has its own, and default TLS from one that turns it off. */}}
{{- define "rollcall.keepLoginApart" -}}
{{- $settings := .settings }}
{{- $isStrimzi := dig "strimzi" "cluster" "" .own }}
{{- if $isStrimzi }}
  {{- range list "ROLLCALL_CLIENT_PROPERTIES" "ROLLCALL_SASL_MECHANISM" "ROLLCALL_TLS" "ROLLCALL_TLS_CA_FILE" "ROLLCALL_TLS_CERT_FILE" }}
    {{- $_ := set $settings . (get $settings .) }}
  {{- end }}
{{- end }}
{{- $hasTLS := or $settings.ROLLCALL_TLS $settings.ROLLCALL_TLS_CA_FILE $settings.ROLLCALL_TLS_CERT_FILE $settings.ROLLCALL_CLIENT_PROPERTIES }}
{{- if and (hasKey $settings "ROLLCALL_TLS") (not $hasTLS) }}{{ $_ := set $settings "ROLLCALL_TLS" "false" }}{{ end }}
{{- end }}

{{/* Refuses an entry that the daemon would, or that would be given another cluster's Strimzi Secret. `taken` has the entries before it. */}}
{{- define "rollcall.checkCluster" -}}
{{- $settings := .connection.settings }}
{{- $arn := $settings.ROLLCALL_MSK_CLUSTER_ARN | default "" }}
{{- if not (or $settings.ROLLCALL_BROKERS $arn $settings.ROLLCALL_CLIENT_PROPERTIES) }}
  {{- fail (printf "%sname a Kafka cluster: set brokers, strimzi.cluster, msk.clusterArn or clientProperties.secret" .at) }}
{{- end }}
{{- $name := $settings.ROLLCALL_CLUSTER_NAME | default (regexReplaceAll ".*:cluster/([^/]*).*" $arn "${1}") | trim }}
{{- if not $name }}{{ fail (printf "%sit needs a name" .at) }}{{ end }}
{{- if gt (len $name) 200 }}{{ fail (printf "%sname takes at most 200 bytes" .at) }}{{ end }}
{{- $claims := dict (printf "name %s" (lower $name)) "give each its own name" }}
{{- range $purpose, $secret := .connection.secrets }}
  {{- if $secret.guessed }}
    {{- $advice := printf "put this cluster's in the release's namespace under another name, and set strimzi.%s" (eq $purpose "ca" | ternary "caSecret" "userSecret") }}
    {{- $_ := set $claims (printf "Secret %s" $secret.name) $advice }}
  {{- end }}
{{- end }}
{{- range $claim, $advice := $claims }}
  {{- with get $.taken $claim }}{{ fail (printf "%sthe %s is also that of %s: %s" $.at $claim (trimSuffix ": " .) $advice) }}{{ end }}
  {{- $_ := set $.taken $claim $.at }}
{{- end }}
{{- end }}

{{/* Gives every namespace that rollcall's alerts may have, as JSON. */}}
{{- define "rollcall.alertNamespaces" -}}
{{- $namespaces := list (include "rollcall.alertNamespace" .) }}
{{- range concat (.Values.clusters | default list) (.Values.discover | default list) }}
  {{- $namespaces = append $namespaces (.namespace | default "") }}
{{- end }}
{{- compact $namespaces | uniq | sortAlpha | toJson }}
{{- end }}
