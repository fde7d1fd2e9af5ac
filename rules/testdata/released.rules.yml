# Prometheus rules for rollcall. docs/alerts.md explains them.
#
# They hold under any job name, for any number of clusters and of instances per
# cluster, at scrape intervals up to a minute. An instance is a whole set of
# target labels, which is why series are joined with `ignoring`.
groups:
  # One group, so that each rule reads what those above it have just recorded.
  # Its own interval lets it get ahead of the alerts that it inhibits.
  - name: rollcall
    interval: 5s
    rules:
      # ==== EDIT HERE: every link in every alert starts with one of these. ====
      - record: links:rollcall:info
        expr: vector(1)
        labels:
          # Where your team can read rollcall's docs/runbooks directory.
          runbooks: docs/runbooks
          # The Grafana that has rollcall's dashboards.
          grafana: http://localhost:3000
      # =========================================================================

      # An instance is fresh while it is being scraped and its loop is turning.
      # Samples are compared with each other, never with Prometheus's clock, so
      # skew does no harm. idelta gives the scrape interval: slower scrapes get
      # a longer window, and the slowest hold only until one of them fails.
      - record: instance:rollcall_last_step:fresh
        expr: |
          (
            present_over_time(rollcall_last_step_timestamp_seconds[40s])
            or
            present_over_time(rollcall_last_step_timestamp_seconds[55s])
              and idelta(rollcall_last_step_timestamp_seconds[3m]) > 18
            or
            present_over_time(rollcall_last_step_timestamp_seconds[62s])
              and rollcall_last_step_timestamp_seconds
              unless idelta(rollcall_last_step_timestamp_seconds[3m]) < 50
          )
          unless
          (
            changes(rollcall_last_step_timestamp_seconds[40s]) == 0
            and idelta(rollcall_last_step_timestamp_seconds[3m]) == 0
          )

      # Fresh, and able to judge the cluster that it was set to watch.
      - record: instance:rollcall_up:seeing
        expr: |
          instance:rollcall_last_step:fresh
          and last_over_time(rollcall_up[3m]) == 1
          unless ignoring (reason)
            last_over_time(rollcall_reason{reason=~"no_topics|cluster_id_changed|isr_not_reported"}[3m]) == 1

      # Those that see or, when none does, those last heard from: a gap in the
      # scrapes must not resolve an alert.
      - record: instance:rollcall_up:witness
        expr: |
          instance:rollcall_up:seeing
          or (present_over_time(rollcall_up[3m]) unless on (kafka_cluster) instance:rollcall_up:seeing)

      # The process has seen the cluster whole, so it knows how the present
      # trouble began. The value is its start, so that the next process at the
      # same address inherits nothing.
      - record: instance:rollcall_start:settled
        expr: |
          rollcall_start_timestamp_seconds and rollcall_whole == 1
          or instance:rollcall_start:settled == last_over_time(rollcall_start_timestamp_seconds[3m])

      # When any instance was last scraped. A cluster is remembered for a day.
      - record: kafka_cluster:rollcall_scraped:timestamp
        expr: |
          group by (kafka_cluster) (rollcall_up) * time()
          or last_over_time(kafka_cluster:rollcall_scraped:timestamp[1h]) > time() - 24 * 3600

      # Exists while restart noise may be held back. To use it in a rule of your own:
      #   (YOUR RULE) unless on (kafka_cluster) kafka_cluster:rollcall_suppress:agreed
      - record: kafka_cluster:rollcall_suppress:agreed
        expr: |
          group by (kafka_cluster) (
            last_over_time(rollcall_suppress[3m]) == 1 and instance:rollcall_last_step:fresh
          )
          unless on (kafka_cluster) (
            last_over_time(rollcall_veto[3m]) == 1 and instance:rollcall_last_step:fresh
          )
          unless on (kafka_cluster) count by (kafka_cluster) (
            group by (kafka_cluster, cluster_id) (
              last_over_time(rollcall_cluster_info[3m])
              and ignoring (cluster_id, mode) instance:rollcall_last_step:fresh
            )
          ) > 1

      # An incident's reasons that began between the last two scrapes, even if they are over.
      - record: kafka_cluster_reason:rollcall_reasons:begun
        expr: |
          group by (kafka_cluster, reason) (
            idelta(rollcall_reasons_total{
              reason=~"partitions_offline|under_min_isr|multiple_brokers_down|no_controller|log_dir_offline|observer_promoted|unclean_election|broker_unreachable|metadata_diverged|broker_overdue|replication_stalled|repeated_crashes|restart_loop|records_lost|broker_mismatch|clients_failing|connections_failing"
            }[3m]) > 0
            and ignoring (reason) instance:rollcall_last_step:fresh
          )

      # No instance that sees the cluster finds an incident, and one of them is
      # in a position to say so: it has had time to look, has nothing left to
      # confirm, and is not looking at trouble whose beginning it missed. The
      # last clause lets the briefest incident outlast the pager's group_wait.
      - record: kafka_cluster:rollcall_verdict:all_clear
        expr: |
          group by (kafka_cluster) (
            instance:rollcall_up:seeing
            and last_over_time(rollcall_last_step_timestamp_seconds[3m])
              - last_over_time(rollcall_start_timestamp_seconds[3m]) > 30
            unless ignoring (reason)
              last_over_time(rollcall_reason{reason=~"departure_unseen|replicas_lagging"}[3m]) == 1
            unless ignoring (reason) last_over_time(rollcall_pending_reason[3m]) == 1
            unless last_over_time(rollcall_writes_safe[3m]) == 0
          )
          unless on (kafka_cluster) (
            last_over_time(rollcall_verdict{verdict="incident"}[3m]) == 1
            and ignoring (verdict) instance:rollcall_up:seeing
          )
          unless on (kafka_cluster) present_over_time(kafka_cluster_reason:rollcall_reasons:begun[20s])

      # A reason stays open until the all-clear, even if the instance that gave
      # it dies, goes blind or restarts. So all of them resolve together, once.
      # An instance that was blind when the others saw it end does not open it again.
      - record: kafka_cluster_reason:rollcall_incident_reason:open
        expr: |
          (
            group by (kafka_cluster, reason) (
              last_over_time(rollcall_incident_reason[3m]) == 1
              and ignoring (reason) (instance:rollcall_last_step:fresh and instance:rollcall_up:witness)
              unless ignoring (reason) (
                last_over_time(rollcall_reason{reason="recovering"}[3m]) == 1
                and ignoring (reason) last_over_time(rollcall_whole[3m]) == 1
              )
            )
            or kafka_cluster_reason:rollcall_reasons:begun
            or kafka_cluster_reason:rollcall_incident_reason:open
          )
          and on (kafka_cluster) kafka_cluster:rollcall_scraped:timestamp
          unless on (kafka_cluster) kafka_cluster:rollcall_verdict:all_clear

      # The advisories that deserve a ticket. In order:
      # - one that holds, unless only a new instance says so during suppression;
      # - one that came and went between two scrapes;
      # - the two that are part of any sound restart, once they have outlasted one.
      - record: kafka_cluster_advisory:rollcall_advisory:credible
        expr: |
          group by (kafka_cluster, advisory) (
            rollcall_advisory{advisory!~"quorum_voter_down|observer_in_isr"} == 1
            and ignoring (advisory) instance:rollcall_up:seeing
            and ignoring (advisory) (
              instance:rollcall_start:settled
              or (rollcall_up unless on (kafka_cluster) kafka_cluster:rollcall_suppress:agreed)
            )
          )
          or group by (kafka_cluster, advisory) (
            increase(rollcall_advisories_total{advisory!~"quorum_voter_down|observer_in_isr"}[2m]) > 0
            and ignoring (advisory)
              instance:rollcall_start:settled == instance:rollcall_start:settled offset 2m
          )
          or group by (kafka_cluster, advisory) (
            (
              rollcall_advisory{advisory="quorum_voter_down"} == 1
              or (
                rollcall_advisory{advisory="observer_in_isr"} == 1
                unless on (kafka_cluster) kafka_cluster:rollcall_suppress:agreed
              )
            )
            and rollcall_advisory{advisory=~"quorum_voter_down|observer_in_isr"} offset 5m == 1
            and changes(rollcall_advisories_total{advisory=~"quorum_voter_down|observer_in_isr"}[5m]) == 0
            and ignoring (advisory) instance:rollcall_up:seeing
          )

      # The brokers that a page names, each once: with its state and when that began, or else with
      # the reason that names it and 0. Where a target has a `broker` label, Prometheus has renamed ours.
      - record: kafka_cluster_broker:rollcall_broker_state:troubled
        expr: |
          bottomk by (kafka_cluster, broker) (1, min by (kafka_cluster, broker, state, rack) (
            label_replace(
              (
                (rollcall_broker_state{state!="up"} == 1) * ignoring (state) group_left () floor(rollcall_broker_state_since_timestamp_seconds)
                or ignoring (state, reason) label_replace(0 * rollcall_reason_broker, "state", "$1", "reason", "(.+)")
              )
              * ignoring (state, reason, host, port, rack) group_left (rack) topk without (host, port, rack) (1, rollcall_broker_info)
              and ignoring (broker, exported_broker, state, reason, rack) instance:rollcall_last_step:fresh,
              "broker", "$1", "exported_broker", "(.+)"
            )
          ))

      # ---- For nobody: the sources of inhibition. No `for`, and no label that varies. ----

      - alert: KafkaRestartInProgress
        expr: kafka_cluster:rollcall_suppress:agreed
        labels:
          severity: none
        annotations:
          summary: Restart noise from Kafka cluster {{ $labels.kafka_cluster }} may be held back.
          runbook_url: '{{ query "links:rollcall:info" | first | label "runbooks" }}/KafkaRestartInProgress.md'
          dashboard_url: &dashboard >-
            {{ query "links:rollcall:info" | first | label "grafana" -}}
            /d/rollcall-maintenance?var-kafka_cluster={{ $labels.kafka_cluster | urlquery }}

      # The two minutes let a target-down alert resolve before it is released.
      - alert: KafkaBrokerRestarting
        expr: |
          group by (kafka_cluster, broker) (
            label_replace(
              max_over_time(rollcall_broker_departure[2m]) == 1
              and ignoring (broker, exported_broker, departure) instance:rollcall_last_step:fresh,
              "broker", "$1", "exported_broker", "(.+)"
            )
          )
          and on (kafka_cluster) kafka_cluster:rollcall_suppress:agreed
        labels:
          severity: none
        annotations:
          summary: Broker {{ $labels.broker }} of Kafka cluster {{ $labels.kafka_cluster }} is restarting, or has just done so.
          runbook_url: '{{ query "links:rollcall:info" | first | label "runbooks" }}/KafkaBrokerRestarting.md'
          dashboard_url: *dashboard

      # ---- For the pager. ----

      - alert: KafkaIncident
        expr: kafka_cluster_reason:rollcall_incident_reason:open
        labels:
          severity: critical
        annotations:
          summary: >-
            Kafka cluster {{ $labels.kafka_cluster }}:
            {{ with $r := $labels.reason }}
            {{- if eq $r "partitions_offline" }}partitions have no leader, so they can be neither read nor written
            {{- else if eq $r "under_min_isr" }}partitions are under min ISR, so acks=all writes to them fail
            {{- else if eq $r "multiple_brokers_down" }}more than one broker is down
            {{- else if eq $r "no_controller" }}there is no controller, so no leader can be replaced
            {{- else if eq $r "log_dir_offline" }}a broker has lost a log directory
            {{- else if eq $r "observer_promoted" }}an observer stands in for a replica that crashed
            {{- else if eq $r "unclean_election" }}an unclean election has lost acknowledged writes
            {{- else if eq $r "broker_unreachable" }}a broker that the cluster still lists does not answer
            {{- else if eq $r "metadata_diverged" }}a broker is giving clients an outdated view of the cluster
            {{- else if eq $r "broker_overdue" }}a broker has not come back in time
            {{- else if eq $r "replication_stalled" }}replicas are out of sync and not catching up
            {{- else if eq $r "repeated_crashes" }}brokers have crashed twice within an hour
            {{- else if eq $r "restart_loop" }}a broker keeps restarting
            {{- else if eq $r "records_lost" }}a broker has come back without records of which it held the only replica
            {{- else if eq $r "broker_mismatch" }}what answers at a broker's address is another broker, or follows another quorum
            {{- else if eq $r "clients_failing" }}clients keep failing to write, read or commit
            {{- else if eq $r "connections_failing" }}brokers keep their old connections, but take no new ones
            {{- else }}{{ $r }}{{ end }}{{ end }}
            {{- range printf `floor(min(rollcall_reason_since_timestamp_seconds{kafka_cluster=%[1]q,reason=%[2]q})
            or min(rollcall_verdict_since_timestamp_seconds{kafka_cluster=%[1]q}
            and ignoring (verdict) rollcall_verdict{verdict="incident"} == 1))` $labels.kafka_cluster $labels.reason | query }}
            (since {{ (.Value | toTime).Format "2006-01-02 15:04:05 MST" }}){{ end }}.
          action: >-
            {{ with $r := $labels.reason }}
            {{- if eq $r "partitions_offline" }}Start the brokers that are down, beginning with the last to stop. Do not force an unclean election.
            {{- else if eq $r "under_min_isr" }}Start the brokers that are down, and lift any throttle on those that are catching up.
            {{- else if eq $r "multiple_brokers_down" }}Find what is stopping brokers, halt it, and start them again.
            {{- else if eq $r "no_controller" }}Bring back a majority of the controllers, or of ZooKeeper.
            {{- else if eq $r "log_dir_offline" }}Check that broker's disks for errors and free space. Repair the volume, then restart that broker.
            {{- else if eq $r "observer_promoted" }}Bring back the crashed broker; the observer steps down by itself.
            {{- else if eq $r "unclean_election" }}Copy the former leader's log before it starts again, and tell the topic's owners.
            {{- else if eq $r "broker_unreachable" }}Check that broker's listener, certificate and network path from a client's side.
            {{- else if eq $r "metadata_diverged" }}Restore that broker's path to the controllers, or stop it so that clients move on.
            {{- else if eq $r "broker_overdue" }}Read that broker's log. If it is recovering its logs, let it finish; if it is not running, start it.
            {{- else if eq $r "replication_stalled" }}Look for a replication throttle, a full disk or fetcher errors on that broker.
            {{- else if eq $r "repeated_crashes" }}Look for a shared cause: out-of-memory kills, liveness probes, too short a grace period.
            {{- else if eq $r "restart_loop" }}Find what keeps restarting that broker, and halt it.
            {{- else if eq $r "records_lost" }}Stop that broker and put its old disk back, or restore the topics and tell their owners.
            {{- else if eq $r "broker_mismatch" }}Stop that broker. Check its advertised.listeners, its node.id and the controllers that it names.
            {{- else if eq $r "clients_failing" }}Restart no other broker. Check those named for long pauses, a slow disk, a changed setting or a broken path.
            {{- else if eq $r "connections_failing" }}Restart no client. Check those brokers' certificates, logins and connection limits, and the path to them.
            {{- else }}Follow the runbook.{{ end }}{{ end }}
          description: |-
            {{ $mine := printf `instance:rollcall_last_step:fresh{kafka_cluster=%q}` $labels.kafka_cluster -}}
            {{ with printf `max(rollcall_partitions and %s)` $mine | query -}}
            Partitions:
            {{- range printf `max(rollcall_offline_partitions and %s)` $mine | query }} {{ printf "%.0f" .Value }} offline,{{ end }}
            {{- range printf `max(rollcall_under_min_isr_partitions and %s)` $mine | query }} {{ printf "%.0f" .Value }} under min ISR,{{ end }}
            {{- range printf `max(rollcall_under_replicated_partitions and %s)` $mine | query }} {{ printf "%.0f" .Value }} under-replicated,{{ end }} of {{ . | first | value | printf "%.0f" }}.
            {{ else -}}
            rollcall cannot see the cluster now, and has not seen this incident end.
            {{ end -}}
            {{ with printf `kafka_cluster_broker:rollcall_broker_state:troubled{kafka_cluster=%q}` $labels.kafka_cluster | query | sortByLabel "broker" -}}
            Brokers: {{ range $i, $b := . }}{{ if $i }}, {{ end }}{{ $b.Labels.broker }} (
            {{- if printf `rollcall_broker_departure{kafka_cluster=%q,broker=%q,exported_broker="",departure="crash"} == 1
                or rollcall_broker_departure{kafka_cluster=%[1]q,exported_broker=%[2]q,departure="crash"} == 1` $labels.kafka_cluster $b.Labels.broker | query }}crashed, {{ end }}
            {{- reReplaceAll "_" " " $b.Labels.state }}{{ with $b.Value }} since {{ (toTime .).Format "15:04:05" }}{{ end }}
            {{- with $b.Labels.rack }}, rack {{ . }}{{ end }}){{ end }}.
            {{ end -}}
            {{ with printf `group by (topic) (rollcall_harmed_topic_partitions{excuse=~"none|fragile"} and ignoring (topic, harm, excuse) %s)` $mine | query | sortByLabel "topic" -}}
            Topics that refuse writes: {{ range $i, $t := . }}{{ if $i }}, {{ end }}{{ $t.Labels.topic }}{{ end }}{{ if ge (len .) 20 }}, and perhaps more{{ end }}.
            {{ end -}}
            {{ with printf `group by (topic) (rollcall_reason_topic{kafka_cluster=%q,reason=%q,reason!~"partitions_offline|under_min_isr"})` $labels.kafka_cluster $labels.reason | query | sortByLabel "topic" -}}
            Topics affected: {{ range $i, $t := . }}{{ if $i }}, {{ end }}{{ $t.Labels.topic }}{{ end }}{{ if ge (len .) 20 }}, and perhaps more{{ end }}.
            {{ end -}}
            {{ with printf `group by (broker) (label_replace(rollcall_commits_failing and ignoring (broker, exported_broker) %s,
                "broker", "$1", "exported_broker", "(.+)"))` $mine | query | sortByLabel "broker" -}}
            Consumers cannot commit offsets. Coordinators: {{ range $i, $b := . }}{{ if $i }}, {{ end }}{{ reReplaceAll "^-1$" "unknown" $b.Labels.broker }}{{ end }}.
            {{ end -}}
            {{ range printf `max(rollcall_event_groups_rebalanced and %s) > 0` $mine | query -}}
            Consumer groups that have rebalanced: {{ printf "%.0f" .Value }}.
            {{ end -}}
            Pause any rolling restart. Until the cluster is whole, restart no other broker, reassign nothing, and do not lower min.insync.replicas.
            {{- with printf `%s and ignoring (verdict) rollcall_verdict{verdict="incident"} == 1` $mine | query | sortByLabel "instance" }}
            Status page: http://{{ . | first | label "instance" }}/
            {{- else }}{{ with printf `%s and rollcall_up == 1` $mine | query | sortByLabel "instance" }}
            It may be over already. Status page: http://{{ . | first | label "instance" }}/
            {{- end }}{{ end }}
          runbook_url: '{{ query "links:rollcall:info" | first | label "runbooks" }}/KafkaIncident.md#{{ $labels.reason }}'
          dashboard_url: *dashboard

      # The 20 s let a quick restart's outage outlast group_wait.
      - alert: KafkaFragileTopicDown
        expr: |
          max by (kafka_cluster) (
            (last_over_time(rollcall_fragile_down_partitions[3m]) > 0 or max_over_time(rollcall_fragile_down_partitions[20s]) > 0)
            and instance:rollcall_up:witness
          )
        labels:
          severity: critical
        annotations:
          summary: >-
            Kafka cluster {{ $labels.kafka_cluster }}: a restart has stopped writes to
            {{ printf "%.0f" $value }} {{ if eq $value 1.0 }}partition that has{{ else }}partitions that have{{ end }} no replica to spare
            {{- range printf `min(kafka_cluster_broker:rollcall_broker_state:troubled{kafka_cluster=%q} > 0)` $labels.kafka_cluster | query }}
            (since {{ (.Value | toTime).Format "2006-01-02 15:04:05 MST" }}){{ end }}.
          action: >-
            Let the restart finish, and tell the topics' owners. Meanwhile restart no other broker, reassign nothing,
            and do not lower min.insync.replicas. Afterwards add replicas, or accept the outage with ROLLCALL_IGNORE_TOPICS.
          description: |-
            {{ with printf `group by (topic) (last_over_time(rollcall_harmed_topic_partitions{kafka_cluster=%q,excuse="fragile"}[1m]))` $labels.kafka_cluster | query | sortByLabel "topic" -}}
            Topics: {{ range $i, $t := . }}{{ if $i }}, {{ end }}{{ $t.Labels.topic }}{{ end }}{{ if ge (len .) 20 }}, and perhaps more{{ end }}.
            {{ end -}}
            {{ with printf `kafka_cluster_broker:rollcall_broker_state:troubled{kafka_cluster=%q}` $labels.kafka_cluster | query | sortByLabel "broker" -}}
            Brokers: {{ range $i, $b := . }}{{ if $i }}, {{ end }}{{ $b.Labels.broker }} ({{ reReplaceAll "_" " " $b.Labels.state }}
            {{- with $b.Labels.rack }}, rack {{ . }}{{ end }}){{ end }}.
            {{ end -}}
            They recover when the broker is back in sync.
          runbook_url: '{{ query "links:rollcall:info" | first | label "runbooks" }}/KafkaFragileTopicDown.md'
          dashboard_url: *dashboard

      # With the time that it takes to notice, the wait is two minutes.
      # The cause is no label: each change of it would start the wait again.
      - alert: RollcallBlind
        expr: |
          kafka_cluster:rollcall_scraped:timestamp
          unless on (kafka_cluster) (instance:rollcall_up:seeing and rollcall_up)
          or absent(kafka_cluster:rollcall_scraped:timestamp)
        for: 1m50s
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ with $labels.kafka_cluster }}No rollcall instance has seen Kafka cluster {{ . }} for two minutes: it may be down altogether.
            {{- else }}Prometheus has rollcall's rules, but scrapes no rollcall.{{ end }}
          action: >-
            Check first whether clients can reach Kafka. If they can, run `rollcall doctor` with the daemon's settings.
          description: |-
            {{ $mine := printf `instance:rollcall_last_step:fresh{kafka_cluster=%q}` $labels.kafka_cluster -}}
            {{ range printf `(rollcall_blind == 1 or rollcall_reason{reason=~"no_topics|cluster_id_changed|isr_not_reported"} == 1)
                and ignoring (cause, reason) %s` $mine | query | sortByLabel "instance" -}}
            {{ $why := or .Labels.cause .Labels.reason }}{{ .Labels.instance }}: {{ $why }}
            {{- if eq $why "starting" }} (it has yet to finish its first look)
            {{- else if eq $why "dns" }} (the brokers' names do not resolve)
            {{- else if eq $why "unreachable" }} (no broker accepts a connection)
            {{- else if eq $why "timeout" }} (no broker answers in time)
            {{- else if eq $why "tls" }} (the TLS handshake fails)
            {{- else if eq $why "sasl" }} (the brokers refuse its credentials)
            {{- else if eq $why "protocol" }} (what answers does not speak Kafka as expected)
            {{- else if eq $why "too_large" }} (the answer is over its size limit)
            {{- else if eq $why "no_brokers" }} (the answer lists no brokers)
            {{- else if eq $why "no_topics" }} (the cluster is empty, or rollcall may not describe its topics)
            {{- else if eq $why "cluster_id_changed" }} (another cluster answers at these addresses)
            {{- else if eq $why "isr_not_reported" }} (these brokers do not say which replicas are in sync)
            {{- end }}.
            {{ end -}}
            {{ range printf `rollcall_up{kafka_cluster=%q} unless %s` $labels.kafka_cluster $mine | query | sortByLabel "instance" -}}
            {{ .Labels.instance }}: stuck (it answers scrapes, but has stopped polling).
            {{ end -}}
            {{ if not (printf `rollcall_up{kafka_cluster=%q}` $labels.kafka_cluster | query) -}}
            Every instance is gone: none answers Prometheus's scrapes.
            {{ end -}}
            Nothing is being suppressed, and no new incident would be reported.
          runbook_url: '{{ query "links:rollcall:info" | first | label "runbooks" }}/RollcallBlind.md'
          dashboard_url: *dashboard

      # ---- For a ticket. ----

      # The counter reports a crash that healed between two scrapes; increase()
      # misses one that came before a process's first scrape. An instance that
      # knew the last two reasons for real trouble would veto, so while
      # suppression is agreed they are only a newcomer's view of a restart.
      - alert: KafkaDegraded
        expr: |
          group by (kafka_cluster, reason) (
            last_over_time(rollcall_reason{reason=~"broker_crashed|catchup_slow|zookeeper_unreachable|login_refused"}[3m]) == 1
            and ignoring (reason) instance:rollcall_up:witness
          )
          or group by (kafka_cluster, reason) (
            label_replace(
              increase(rollcall_crashes_total[5m]) > 0
              or
              last_over_time(rollcall_crashes_total[5m]) > 0
                and last_over_time(rollcall_start_timestamp_seconds[5m]) > time() - 300,
              "reason", "broker_crashed", "", ""
            )
          )
          or group by (kafka_cluster, reason) (
            last_over_time(rollcall_reason{reason=~"departure_unseen|replicas_lagging"}[3m]) == 1
            and ignoring (reason) instance:rollcall_up:witness
            unless on (kafka_cluster) kafka_cluster:rollcall_suppress:agreed
            unless on (kafka_cluster) kafka_cluster_reason:rollcall_incident_reason:open
          )
        labels:
          severity: warning
        annotations:
          summary: >-
            Kafka cluster {{ $labels.kafka_cluster }}:
            {{ with $r := $labels.reason }}
            {{- if eq $r "broker_crashed" }}a broker stopped without a controlled shutdown
            {{- else if eq $r "catchup_slow" }}a broker is catching up, but slowly
            {{- else if eq $r "departure_unseen" }}a broker is away, and rollcall did not see how it left
            {{- else if eq $r "replicas_lagging" }}replicas are out of sync, and no restart explains it
            {{- else if eq $r "zookeeper_unreachable" }}the brokers get no answer from ZooKeeper
            {{- else if eq $r "login_refused" }}every broker refuses rollcall's login, and may refuse other clients' too
            {{- else }}{{ $r }}{{ end }}{{ end }}.
          description: |-
            {{ with printf `group by (broker) (label_replace(last_over_time(rollcall_reason_broker{kafka_cluster=%q,reason=%q}[5m]),
                "broker", "$1", "exported_broker", "(.+)"))` $labels.kafka_cluster $labels.reason | query | sortByLabel "broker" -}}
            Brokers: {{ range $i, $b := . }}{{ if $i }}, {{ end }}{{ $b.Labels.broker }}{{ end }}.
            {{ end -}}
            rollcall's status page has the timeline. If this does harm or outlasts its budget, KafkaIncident pages.
          runbook_url: '{{ query "links:rollcall:info" | first | label "runbooks" }}/KafkaDegraded.md#{{ $labels.reason }}'
          dashboard_url: *dashboard

      # Held for five minutes, so that a brief one outlasts group_wait and a recurring one is one ticket.
      - alert: KafkaRiskyOperation
        expr: present_over_time(kafka_cluster_advisory:rollcall_advisory:credible[5m])
        labels:
          severity: warning
        annotations:
          summary: >-
            Kafka cluster {{ $labels.kafka_cluster }}:
            {{ with $a := $labels.advisory }}
            {{- if eq $a "roll_too_fast" }}a broker was stopped before the last one had caught up
            {{- else if eq $a "reassignment_while_under_replicated" }}partitions are being reassigned while replicas are missing
            {{- else if eq $a "min_isr_lowered" }}min.insync.replicas was lowered during an event
            {{- else if eq $a "large_reassignment" }}more partitions are being moved at once than MSK advises
            {{- else if eq $a "observer_in_isr" }}an observer is still in an ISR, and no restart explains it
            {{- else if eq $a "placement_mismatch" }}replicas are not where their topic's placement asks
            {{- else if eq $a "quorum_voter_down" }}a controller has been down for five minutes
            {{- else if eq $a "topics_hidden" }}the brokers hold topics that rollcall may not see, and so cannot watch
            {{- else if eq $a "certificate_expiring" }}a broker's certificate expires within two weeks
            {{- else if eq $a "reassignment_stuck" }}a reassignment has stopped making progress
            {{- else }}{{ $a }}{{ end }}{{ end }}.
          description: This is a risk, and leaves the verdict as it is. rollcall's status page names the brokers and topics.
          runbook_url: '{{ query "links:rollcall:info" | first | label "runbooks" }}/KafkaRiskyOperation.md#{{ $labels.advisory }}'
          dashboard_url: *dashboard

      # The window also catches one instance whose cluster was replaced.
      - alert: RollcallNameCollision
        expr: |
          count by (kafka_cluster) (
            group by (kafka_cluster, cluster_id) (last_over_time(rollcall_cluster_info[3m]))
          ) > 1
        labels:
          severity: warning
        annotations:
          summary: More than one Kafka cluster goes by the name {{ $labels.kafka_cluster }}, so nothing is suppressed for it.
          description: |-
            {{ range printf `last_over_time(rollcall_cluster_info{kafka_cluster=%q}[3m])` $labels.kafka_cluster | query | sortByLabel "cluster_id" | sortByLabel "instance" -}}
            {{ .Labels.instance }} has seen cluster id {{ .Labels.cluster_id }}.
            {{ end -}}
            Give each cluster its own ROLLCALL_CLUSTER_NAME. If one instance has seen both, its brokers' addresses now lead to another cluster.
          runbook_url: '{{ query "links:rollcall:info" | first | label "runbooks" }}/RollcallNameCollision.md'
          dashboard_url: *dashboard

      # `for` lets a daemon notice that Prometheus is back. A daemon that has restarted needs time to find a problem again.
      - alert: RollcallWiringBroken
        expr: |
          group by (kafka_cluster, problem) (last_over_time(rollcall_wiring_problem[3m]) == 1)
          or
          group by (kafka_cluster, problem) (ALERTS{alertname="RollcallWiringBroken", alertstate="firing"})
            and on (kafka_cluster) changes(rollcall_start_timestamp_seconds[3m]) > 0
        for: 30s
        labels:
          severity: warning
        annotations:
          summary: 'The alert wiring of Kafka cluster {{ $labels.kafka_cluster }} has a problem: {{ $labels.problem }}.'
          description: A restart may page, or an incident may not. rollcall's status page, its log and `rollcall wire` give the detail and the fix.
          runbook_url: '{{ query "links:rollcall:info" | first | label "runbooks" }}/RollcallWiringBroken.md'
          dashboard_url: *dashboard
