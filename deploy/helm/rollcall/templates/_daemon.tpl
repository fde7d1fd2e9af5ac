{{/* Is empty unless the daemon watches a file of clusters. */}}
{{- define "rollcall.isFleet" -}}
{{- if or .Values.clusters .Values.discover }}true{{ end }}
{{- end }}

{{/* Gives the daemon's `settings`, its `mounts` and, for a fleet, its clusters `file`. */}}
{{- define "rollcall.daemon" -}}
{{- $top := omit .Values "clusters" "discover" }}
{{- $daemon := dict "mounts" dict }}
{{- $connection := include "rollcall.connection" (dict "own" $top "top" $top "namespace" .Release.Namespace) | fromJson }}
{{- include "rollcall.checkLabels" (dict "own" $top "top" $top "at" "") }}
{{- if include "rollcall.isFleet" . }}
  {{- include "rollcall.addFleet" (dict "root" . "top" $top "defaults" $connection "daemon" $daemon) }}
{{- else }}
  {{- include "rollcall.checkLogin" (dict "own" $top "top" $top "at" "") }}
  {{- if not (or $connection.settings.ROLLCALL_BROKERS $top.msk.clusterArn $top.clientProperties.secret) }}
    {{- fail "name a Kafka cluster: set brokers, strimzi.cluster, msk.clusterArn or clientProperties.secret, or else clusters or discover" }}
  {{- end }}
  {{- include "rollcall.mount" (dict "connection" $connection "mounts" $daemon.mounts "shared" false) }}
  {{- $labels := list }}
  {{- range $name, $value := $top.labels }}{{ if $value }}{{ $labels = append $labels (printf `%s="%s"` $name $value) }}{{ end }}{{ end }}
  {{- $_ := set $daemon "settings" (set $connection.settings "ROLLCALL_LABELS" (join "," $labels)) }}
{{- end }}
{{- $_ := set $daemon.settings "ROLLCALL_STATE_DIR" "/var/lib/rollcall" }}
{{- toJson $daemon }}
{{- end }}

{{/* Refuses a label that would stop the daemon. The schema could too, but would not say why. */}}
{{- define "rollcall.checkLabels" -}}
{{- $reserved := splitList " " "job instance pod container endpoint node zone rack broker kafka_cluster alertname alertstate severity le quantile advisory alert broker_type cause cluster_id departure evidence excuse goversion harm host kind mode operation port problem reason receiver state topic verdict version weakness" }}
{{- range $name, $_ := .own.labels }}
  {{- if eq $name "namespace" }}{{ fail (printf "%slabels.namespace: set alertmanagerConfig.namespace instead, or the namespace of an entry of clusters" $.at) }}{{ end }}
  {{- if has $name $reserved }}{{ fail (printf "%slabels.%s has a meaning of its own in rollcall's series and alerts: choose another name" $.at $name) }}{{ end }}
{{- end }}
{{- if gt (keys (.own.labels | default dict) (.top.labels | default dict) | uniq | len) 19 }}{{ fail (printf "%slabels takes at most 19" .at) }}{{ end }}
{{- end }}

{{/* Refuses half a login. */}}
{{- define "rollcall.checkLogin" -}}
{{- $own := .own }}
{{- $isStrimzi := dig "strimzi" "cluster" "" $own }}
{{- if and (dig "strimzi" "user" "" $own) (not $isStrimzi) }}{{ fail (printf "%sstrimzi.user needs strimzi.cluster" .at) }}{{ end }}
{{- $sources := list (dig "sasl" "mechanism" "" $own) (dig "clientProperties" "secret" "" $own) (dig "msk" "clusterArn" "" $own) $own.region }}
{{- if not $isStrimzi }}
  {{- $sources = concat $sources (list .top.sasl.mechanism .top.clientProperties.secret) }}
{{- else if eq (dig "strimzi" "authentication" .top.strimzi.authentication $own) "scram-sha-512" }}
  {{- $sources = append $sources (dig "strimzi" "user" .top.strimzi.user $own) }}
{{- end }}
{{- if and (dig "sasl" "password" "secret" "" $own) (not (compact $sources)) }}{{ fail (printf "%ssasl.password needs sasl.mechanism" .at) }}{{ end }}
{{- end }}

{{/* A fleet needs more memory than the defaults, which are for one cluster. Any other amount is the user's own. */}}
{{- define "rollcall.resources" -}}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- if include "rollcall.isFleet" . }}
  {{- $hundreds := div (add (len (.Values.clusters | default list)) 99) 100 | max 1 }}
  {{- $limit := dig "limits" "memory" "" $resources | toString }}
  {{- $request := dig "requests" "memory" "" $resources | toString }}
  {{- /* Both or neither: one alone could put the request over the limit. */}}
  {{- if and (eq $request "64Mi") (eq $limit "192Mi") }}
    {{- $_ := set $resources.requests "memory" (printf "%dMi" (mul 200 $hundreds)) }}
    {{- $_ = set $resources.limits "memory" (printf "%dMi" (mul 400 $hundreds)) }}
  {{- end }}
{{- end }}
{{- toYaml $resources }}
{{- end }}
