# Prometheus rules for rollcall. Do not edit them: `rollcall rules` prints them with your own links,
# interval and clusters. docs/alerts.md explains them.
#
# Each daemon decides which alerts it raises, and exports them as rollcall_alert. These rules add only
# what must outlive a daemon or combine several. Alerts keep the targets' labels, bar those of an instance.
#
# `offset -1m` reads the newest sample on a ruler that evaluates in the past, as vmalert and Mimir do.
# A window with that offset therefore looks back 1m less than its length.
groups:
  # Its own interval lets it get ahead of the alerts that it inhibits.
  - name: rollcall
    interval: 5s
    rules:
      # When a cluster was last heard of. It is remembered for a day, unless its id turns up under another name,
      # or it has left a clusters file and no other daemon watched it five minutes later.
      # An id that two names have shared for a minute proves no renaming, so it is left off.
      # A cluster that has been neither seen nor paged for has the value 0, and so is not remembered.
      - record: kafka_cluster:rollcall_scraped:timestamp
        expr: |
          topk by (kafka_cluster) (1,
            group without (job, instance, pod, container, endpoint, node, zone, rack, broker, mode, cluster_id) (
              rollcall_cluster_info and on (cluster_id) count by (cluster_id) (
                group by (kafka_cluster, cluster_id) (rollcall_cluster_info and on (kafka_cluster) rollcall_up offset 1m)
              ) > 1
            ) * time()
            or on (kafka_cluster) group without (job, instance, pod, container, endpoint, node, zone, rack, broker, mode, alert) (
              rollcall_cluster_info or on (kafka_cluster) rollcall_alert{alert="RollcallBlind"} == 1
            ) * time()
            or on (kafka_cluster) (
              last_over_time(kafka_cluster:rollcall_scraped:timestamp[1h]) > time() - 24 * 3600
              unless on (cluster_id) rollcall_cluster_info
              unless on (kafka_cluster) max by (kafka_cluster) (last_over_time(kafka_cluster:rollcall_scraped:timestamp[1h])) < 300 + max by (kafka_cluster) (
                label_replace(last_over_time(rollcall_config_cluster_removed_timestamp_seconds[2h]), "kafka_cluster", "$1", "removed", "(.+)")
              )
            )
            or on (kafka_cluster) group without (job, instance, pod, container, endpoint, node, zone, rack, broker) (rollcall_up) * 0
          )

      # Exists while an instance suppresses, none vetoes, and all see one cluster. In a rule of your own:
      #   (YOUR RULE) unless on (kafka_cluster) kafka_cluster:rollcall_suppress:agreed
      # An instance counts for 40 s after its last scrape; for 55 s if scrapes are 20 s or more apart
      # (idelta gives their interval); and for 62 s until a scrape fails.
      - record: kafka_cluster:rollcall_suppress:agreed
        expr: |
          group by (kafka_cluster) (
            last_over_time(rollcall_suppress[2m5s] offset -1m) == 1
            and on (kafka_cluster, job, instance) (
              last_over_time(rollcall_seeing[1m40s] offset -1m) == 1
              or last_over_time(rollcall_seeing[1m55s] offset -1m) == 1 and idelta(rollcall_last_step_timestamp_seconds[4m] offset -1m) > 18
              or last_over_time(rollcall_seeing[2m2s] offset -1m) == 1 and rollcall_seeing offset -1m
            )
          )
          unless on (kafka_cluster) last_over_time(rollcall_veto[2m2s] offset -1m) == 1
          unless on (kafka_cluster) count by (kafka_cluster) (group by (kafka_cluster, cluster_id) (last_over_time(rollcall_cluster_info[2m2s] offset -1m))) > 1

      # A reason stays open, whatever becomes of the instance that raised it, until one gives the all-clear
      # and none raises any. While no instance sees, the word of a blind one counts, or of an older daemon.
      - record: kafka_cluster_reason:rollcall_incident_reason:open
        expr: |
          topk by (kafka_cluster, reason) (1,
            kafka_cluster_reason:rollcall_incident_reason:open unless on (kafka_cluster) (
              rollcall_all_clear offset -1m == 1
              unless on (kafka_cluster) last_over_time(rollcall_alert{alert="KafkaIncident"}[2m5s] offset -1m) == 1
            )
            or on (kafka_cluster, reason) group without (job, instance, pod, container, endpoint, node, zone, rack, broker, alert) (
              last_over_time(rollcall_alert{alert="KafkaIncident"}[2m5s] offset -1m) == 1
              or rollcall_incident_reason offset -1m == 1 unless on (kafka_cluster) last_over_time(rollcall_seeing[3m] offset -1m) == 1
            )
          )

      # Any instance's other alerts, each once. With none left that sees, they stand until RollcallBlind fires.
      - record: kafka_cluster_alert:rollcall_alert:raised
        expr: |
          topk by (kafka_cluster, alert, reason, advisory, problem) (1, group without (job, instance, pod, container, endpoint, node, zone, rack, broker) (
            last_over_time(rollcall_alert{alert!="KafkaIncident"}[2m5s] offset -1m) == 1
            or last_over_time(rollcall_alert{alert!="KafkaIncident"}[4m] offset -1m) == 1 unless on (kafka_cluster) rollcall_seeing offset -1m == 1
          ))

      # ---- For nobody: the sources of inhibition. They check rollcall_suppress again, should the rule above fail. ----

      - alert: KafkaRestartInProgress
        expr: |
          group without (cluster_id) (kafka_cluster:rollcall_scraped:timestamp)
          and on (kafka_cluster) kafka_cluster:rollcall_suppress:agreed
          and on (kafka_cluster) last_over_time(rollcall_suppress[2m5s] offset -1m) == 1
        labels:
          severity: none
        annotations:
          summary: Restart noise from Kafka cluster {{ $labels.kafka_cluster }} may be held back.
          runbook_url: 'docs/runbooks/KafkaRestartInProgress.md'
          dashboard_url: 'http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster={{ $labels.kafka_cluster | urlquery }}'

      # The two minutes let a target-down alert resolve before it is released.
      # Where a target has a `broker` label, Prometheus has renamed ours.
      - alert: KafkaBrokerRestarting
        expr: |
          topk by (kafka_cluster, broker) (1, group without (job, instance, pod, container, endpoint, node, zone, rack, exported_broker, departure) (
            label_replace(max_over_time(rollcall_broker_departure[3m] offset -1m) == 1, "broker", "$1", "exported_broker", "(.+)")
            and on (kafka_cluster, job, instance) last_over_time(rollcall_seeing[2m2s] offset -1m) == 1
          ))
          and on (kafka_cluster) kafka_cluster:rollcall_suppress:agreed
          and on (kafka_cluster) last_over_time(rollcall_suppress[2m5s] offset -1m) == 1
        labels:
          severity: none
        annotations:
          summary: Broker {{ $labels.broker }} of Kafka cluster {{ $labels.kafka_cluster }} is restarting, or has just done so.
          runbook_url: 'docs/runbooks/KafkaBrokerRestarting.md'
          dashboard_url: 'http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster={{ $labels.kafka_cluster | urlquery }}'

      # ---- For the pager. ----

      - alert: KafkaIncident
        expr: kafka_cluster_reason:rollcall_incident_reason:open
        labels:
          severity: critical
        annotations:
          summary: >-
            Kafka cluster {{ $labels.kafka_cluster }}:
            {{ with $cause := $labels.reason }}
            {{- if eq $cause "partitions_offline" }}partitions have no leader, so they can be neither read nor written
            {{- else if eq $cause "under_min_isr" }}partitions are under min ISR, so acks=all writes to them fail
            {{- else if eq $cause "multiple_brokers_down" }}more than one broker is down
            {{- else if eq $cause "no_controller" }}there is no controller, so no leader can be replaced
            {{- else if eq $cause "log_dir_offline" }}a broker has lost a log directory
            {{- else if eq $cause "observer_promoted" }}an observer stands in for a replica that crashed
            {{- else if eq $cause "unclean_election" }}an unclean election has lost acknowledged writes
            {{- else if eq $cause "records_lost" }}a broker has come back without records of which it held the only replica
            {{- else if eq $cause "broker_mismatch" }}what answers at a broker's address is another broker, or follows another quorum
            {{- else if eq $cause "broker_unreachable" }}a broker that the cluster still lists does not answer
            {{- else if eq $cause "metadata_diverged" }}a broker is giving clients an outdated view of the cluster
            {{- else if eq $cause "broker_overdue" }}a broker has not come back in time
            {{- else if eq $cause "replication_stalled" }}replicas are out of sync and not catching up
            {{- else if eq $cause "repeated_crashes" }}brokers have crashed twice within an hour
            {{- else if eq $cause "restart_loop" }}a broker keeps restarting
            {{- else if eq $cause "clients_failing" }}clients keep failing to write, read or commit
            {{- else if eq $cause "connections_failing" }}brokers keep their old connections, but take no new ones
            {{- else }}there is an incident: {{ $cause }}{{ end }}{{ end }}
            {{- range printf `floor(min(rollcall_reason_since_timestamp_seconds{kafka_cluster=%q,reason=%q} offset -1m))` $labels.kafka_cluster $labels.reason | query }}
            (since {{ (.Value | toTime).Format "2006-01-02 15:04:05 MST" }}){{ end }}.
          action: >-
            {{ with $cause := $labels.reason }}
            {{- if eq $cause "partitions_offline" }}Start the brokers that are down, beginning with the last to stop. Do not force an unclean election.
            {{- else if eq $cause "under_min_isr" }}Start the brokers that are down, and lift any throttle on those that are catching up.
            {{- else if eq $cause "multiple_brokers_down" }}Find what is stopping brokers, halt it, and start them again.
            {{- else if eq $cause "no_controller" }}Bring back a majority of the controllers, or of ZooKeeper.
            {{- else if eq $cause "log_dir_offline" }}Check that broker's disks for errors and free space. Repair the volume, then restart that broker.
            {{- else if eq $cause "observer_promoted" }}Bring back the crashed broker; the observer steps down by itself.
            {{- else if eq $cause "unclean_election" }}Copy the former leader's log before it starts again, and tell the topic's owners.
            {{- else if eq $cause "records_lost" }}Stop that broker and put its old disk back, or restore the topics and tell their owners.
            {{- else if eq $cause "broker_mismatch" }}Stop that broker. Check its advertised.listeners, its node.id and the controllers that it names.
            {{- else if eq $cause "broker_unreachable" }}Check that broker's listener, certificate and network path from a client's side.
            {{- else if eq $cause "metadata_diverged" }}Restore that broker's path to the controllers, or stop it so that clients move on.
            {{- else if eq $cause "broker_overdue" }}Read that broker's log. If it is recovering its logs, let it finish; if it is not running, start it.
            {{- else if eq $cause "replication_stalled" }}Look for a replication throttle, a full disk or fetcher errors on that broker.
            {{- else if eq $cause "repeated_crashes" }}Look for a shared cause: out-of-memory kills, liveness probes, too short a grace period.
            {{- else if eq $cause "restart_loop" }}Find what keeps restarting that broker, and halt it.
            {{- else if eq $cause "clients_failing" }}Restart no other broker. Check those named for long pauses, a slow disk, a changed setting or a broken path.
            {{- else if eq $cause "connections_failing" }}Restart no client. Check those brokers' certificates, logins and connection limits, and the path to them.
            {{- else }}Follow the runbook.{{ end }}{{ end }}
          description: |-
            {{ $any := printf `{kafka_cluster=%q} offset -1m` $labels.kafka_cluster -}}
            {{ with printf `rollcall_incident_reason%[1]s == 1 and on (job, instance) rollcall_partitions%[1]s or on () rollcall_partitions%[1]s` $any | query | sortByLabel "instance" -}}
            {{ $instance := first . | label "instance" }}{{ $it := printf `{kafka_cluster=%q,instance=%q} offset -1m` $labels.kafka_cluster $instance -}}
            Partitions:
            {{- range print "max(rollcall_offline_partitions" $it ")" | query }} {{ printf "%.0f" .Value }} offline,{{ end }}
            {{- range print "max(rollcall_under_min_isr_partitions" $it ")" | query }} {{ printf "%.0f" .Value }} under min ISR,{{ end }}
            {{- range print "max(rollcall_under_replicated_partitions" $it ")" | query }} {{ printf "%.0f" .Value }} under-replicated,{{ end }}
            {{- range print "max(rollcall_partitions" $it ")" | query }} of {{ printf "%.0f" .Value }}.{{ end }}
            {{ with print `label_replace(floor(rollcall_alert_broker_since_timestamp_seconds` $it `), "broker", "$1", "exported_broker", "(.+)")` | query | sortByLabel "broker" -}}
            Brokers: {{ range $i, $b := . }}{{ if $i }}, {{ end }}{{ $b.Labels.broker }} ({{ if eq $b.Labels.departure "crash" }}crashed, {{ end }}
            {{- reReplaceAll "_" " " $b.Labels.state }}{{ with $b.Value }} since {{ (toTime .).Format "15:04:05" }}{{ end }}
            {{- with $b.Labels.rack }}, rack {{ . }}{{ end }}){{ end }}.
            {{ end -}}
            {{ with printf `group by (topic) (rollcall_harmed_topic_partitions{kafka_cluster=%q,excuse=~"none|fragile"} offset -1m)` $labels.kafka_cluster | query | sortByLabel "topic" -}}
            Topics that refuse writes: {{ range $i, $t := . }}{{ if $i }}, {{ end }}{{ $t.Labels.topic }}{{ end }}{{ if ge (len .) 20 }}, and perhaps more{{ end }}.
            {{ end -}}
            {{ with printf `group by (topic) (rollcall_reason_topic{kafka_cluster=%q,reason=%q,reason!~"partitions_offline|under_min_isr"} offset -1m)` $labels.kafka_cluster $labels.reason | query | sortByLabel "topic" -}}
            Topics affected: {{ range $i, $t := . }}{{ if $i }}, {{ end }}{{ $t.Labels.topic }}{{ end }}{{ if ge (len .) 20 }}, and perhaps more{{ end }}.
            {{ end -}}
            {{ with print "rollcall_commits_failing" $it | query -}}
            Consumers cannot commit offsets. Coordinators: {{ range $i, $b := sortByLabel "broker" . }}{{ if $i }}, {{ end }}{{ or $b.Labels.exported_broker $b.Labels.broker | reReplaceAll "^-1$" "unknown" }}{{ end }}.
            {{ end -}}
            {{ range print "max(rollcall_event_groups_rebalanced" $it ") > 0" | query -}}
            Consumer groups that have rebalanced: {{ printf "%.0f" .Value }}.
            {{ end -}}
            {{ if not (first . | label "reason") }}It may be over already. {{ end }}Status page: http://{{ $instance }}/
            {{ else -}}
            rollcall cannot see the cluster now, and has not seen this incident end.
            {{ end -}}
            Pause any rolling restart. Until the cluster is whole, restart no other broker, reassign nothing, and do not lower min.insync.replicas.
          runbook_url: 'docs/runbooks/KafkaIncident.md#{{ $labels.reason }}'
          dashboard_url: 'http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster={{ $labels.kafka_cluster | urlquery }}'

      - alert: KafkaFragileTopicDown
        expr: group without (alert) (kafka_cluster_alert:rollcall_alert:raised{alert="KafkaFragileTopicDown"})
        labels:
          severity: critical
        annotations:
          summary: >-
            Kafka cluster {{ $labels.kafka_cluster }}: a restart has stopped writes to partitions that have no replica to spare.
          action: >-
            Let the restart finish, and tell the topics' owners. Meanwhile restart no other broker, reassign nothing, and do not lower min.insync.replicas. Afterwards add replicas, or accept the outage with ROLLCALL_IGNORE_TOPICS.
          description: |-
            {{ with printf `group by (topic) (last_over_time(rollcall_harmed_topic_partitions{kafka_cluster=%q,excuse="fragile"}[2m5s] offset -1m))` $labels.kafka_cluster | query | sortByLabel "topic" -}}
            Topics: {{ range $i, $t := . }}{{ if $i }}, {{ end }}{{ $t.Labels.topic }}{{ end }}{{ if ge (len .) 20 }}, and perhaps more{{ end }}.
            {{ end -}}
            {{ with printf `rollcall_fragile_down_partitions{kafka_cluster=%q} offset -1m > 0` $labels.kafka_cluster | query | sortByLabel "instance" -}}
            {{ $it := printf `{kafka_cluster=%q,instance=%q} offset -1m` $labels.kafka_cluster (first . | label "instance") -}}
            Partitions: {{ first . | value | printf "%.0f" }}.
            {{ with print `label_replace(floor(rollcall_alert_broker_since_timestamp_seconds` $it `), "broker", "$1", "exported_broker", "(.+)")` | query | sortByLabel "broker" -}}
            Brokers: {{ range $i, $b := . }}{{ if $i }}, {{ end }}{{ $b.Labels.broker }} ({{ if eq $b.Labels.departure "crash" }}crashed, {{ end }}
            {{- reReplaceAll "_" " " $b.Labels.state }}{{ with $b.Value }} since {{ (toTime .).Format "15:04:05" }}{{ end }}
            {{- with $b.Labels.rack }}, rack {{ . }}{{ end }}){{ end }}.
            {{ end -}}
            {{ end -}}
            They recover when the broker is back in sync.
          runbook_url: 'docs/runbooks/KafkaFragileTopicDown.md'
          dashboard_url: 'http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster={{ $labels.kafka_cluster | urlquery }}'

      # Every cluster that we know of, less those that an instance sees. After three minutes in five unseen, a glimpse is not enough.
      # With the time that it takes to notice, the wait is two minutes.
      - alert: RollcallBlind
        expr: |
          (
            group without (cluster_id) (kafka_cluster:rollcall_scraped:timestamp)
            or on () absent(rollcall_up)
          )
          unless on (kafka_cluster) (
            rollcall_seeing offset -1m == 1
            unless on (kafka_cluster) (
              count_over_time((kafka_cluster:rollcall_scraped:timestamp unless on (kafka_cluster) rollcall_seeing == 1)[5m:10s]) > 18
              unless on (kafka_cluster) rollcall_seeing offset 30s == 1
            )
          )
        for: 1m50s
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ with $labels.kafka_cluster }}Kafka cluster {{ . }}: rollcall has not seen it for two minutes, and it may be down altogether.
            {{- else }}Prometheus has rollcall's rules, but scrapes no rollcall.{{ end }}
          action: >-
            Check first whether clients can reach Kafka. If they can, run `rollcall doctor` with the daemon's settings.
          description: |-
            {{ range printf `rollcall_blind{kafka_cluster=%[1]q} == 1 or on (job, instance) rollcall_reason{kafka_cluster=%[1]q,reason=~"no_topics|cluster_id_changed|isr_not_reported"} == 1
                or on (job, instance) rollcall_seeing{kafka_cluster=%[1]q} or on (job, instance) -rollcall_start_timestamp_seconds{kafka_cluster=%[1]q}` $labels.kafka_cluster | query | sortByLabel "instance" -}}
            {{ $why := or .Labels.cause .Labels.reason }}{{ .Labels.instance }}:
            {{- if eq $why "starting" }} starting (it has yet to finish its first look)
            {{- else if eq $why "dns" }} dns (the brokers' names do not resolve)
            {{- else if eq $why "unreachable" }} unreachable (no broker accepts a connection)
            {{- else if eq $why "timeout" }} timeout (no broker answers in time)
            {{- else if eq $why "tls" }} tls (the TLS handshake fails)
            {{- else if eq $why "sasl" }} sasl (the brokers refuse its credentials)
            {{- else if eq $why "protocol" }} protocol (what answers does not speak Kafka as expected)
            {{- else if eq $why "too_large" }} too_large (the answer is over its size limit)
            {{- else if eq $why "no_brokers" }} no_brokers (the answer lists no brokers)
            {{- else if eq $why "settings" }} settings (its settings or credentials cannot be used)
            {{- else if eq $why "panic" }} panic (a fault in rollcall has stopped the watch)
            {{- else if eq $why "no_topics" }} no_topics (the cluster is empty, or rollcall may not describe its topics)
            {{- else if eq $why "cluster_id_changed" }} cluster_id_changed (another cluster answers at these addresses)
            {{- else if eq $why "isr_not_reported" }} isr_not_reported (these brokers do not say which replicas are in sync)
            {{- else if $why }} {{ $why }}
            {{- else if lt .Value 0.0 }} it is older than these rules, and must be upgraded
            {{- else }} it answers now, but is stuck, or has lost sight of the cluster again and again{{ end }}.
            {{ else -}}
            Every instance is gone: none answers Prometheus's scrapes.
            {{ end -}}
            Nothing is being suppressed, and a new incident might not be reported.
          runbook_url: 'docs/runbooks/RollcallBlind.md'
          dashboard_url: 'http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster={{ $labels.kafka_cluster | urlquery }}'

      # ---- For a ticket. ----

      # An instance that knew these reasons for real trouble would veto. During suppression, or an
      # incident, they are only what a newcomer makes of it.
      - alert: KafkaDegraded
        expr: |
          group without (alert) (
            kafka_cluster_alert:rollcall_alert:raised{alert="KafkaDegraded"}
            unless on (kafka_cluster, reason) (
              kafka_cluster_alert:rollcall_alert:raised{reason=~"departure_unseen|replicas_lagging"}
              and on (kafka_cluster) (kafka_cluster:rollcall_suppress:agreed or kafka_cluster_reason:rollcall_incident_reason:open)
            )
          )
        labels:
          severity: warning
        annotations:
          summary: >-
            Kafka cluster {{ $labels.kafka_cluster }}:
            {{ with $cause := $labels.reason }}
            {{- if eq $cause "zookeeper_unreachable" }}the brokers get no answer from ZooKeeper
            {{- else if eq $cause "login_refused" }}every broker refuses rollcall's login, and may refuse other clients' too
            {{- else if eq $cause "departure_unseen" }}a broker is away, and rollcall did not see how it left
            {{- else if eq $cause "replicas_lagging" }}replicas are out of sync, and no restart explains it
            {{- else if eq $cause "broker_crashed" }}a broker stopped without a controlled shutdown
            {{- else if eq $cause "catchup_slow" }}a broker is catching up, but slowly
            {{- else }}it is degraded: {{ $cause }}{{ end }}{{ end }}.
          description: |-
            {{ with printf `group by (broker) (label_replace(last_over_time(rollcall_reason_broker{kafka_cluster=%q,reason=%q}[6m] offset -1m),
                "broker", "$1", "exported_broker", "(.+)"))` $labels.kafka_cluster $labels.reason | query | sortByLabel "broker" -}}
            Brokers: {{ range $i, $b := . }}{{ if $i }}, {{ end }}{{ $b.Labels.broker }}{{ end }}.
            {{ end -}}
            rollcall's status page has the timeline. If this does harm or outlasts its budget, KafkaIncident pages.
          runbook_url: 'docs/runbooks/KafkaDegraded.md#{{ $labels.reason }}'
          dashboard_url: 'http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster={{ $labels.kafka_cluster | urlquery }}'

      # During suppression, it takes an instance that saw the restart begin.
      - alert: KafkaRiskyOperation
        expr: |
          group without (alert) (kafka_cluster_alert:rollcall_alert:raised{alert="KafkaRiskyOperation"})
          and on (kafka_cluster, advisory) (
            last_over_time(rollcall_alert{alert="KafkaRiskyOperation"}[3m]) == 1
            unless on (kafka_cluster, job, instance) (
              last_over_time(rollcall_settled[3m]) == 0 and on (kafka_cluster) kafka_cluster:rollcall_suppress:agreed
            )
          )
        labels:
          severity: warning
        annotations:
          summary: >-
            Kafka cluster {{ $labels.kafka_cluster }}:
            {{ with $cause := $labels.advisory }}
            {{- if eq $cause "roll_too_fast" }}a broker was stopped before the last one had caught up
            {{- else if eq $cause "reassignment_while_under_replicated" }}partitions are being reassigned while replicas are missing
            {{- else if eq $cause "min_isr_lowered" }}min.insync.replicas was lowered during an event
            {{- else if eq $cause "large_reassignment" }}more partitions are being moved at once than MSK advises
            {{- else if eq $cause "observer_in_isr" }}an observer is still in an ISR, and no restart explains it
            {{- else if eq $cause "placement_mismatch" }}replicas are not where their topic's placement asks
            {{- else if eq $cause "quorum_voter_down" }}a controller has been down for five minutes
            {{- else if eq $cause "topics_hidden" }}the brokers hold topics that rollcall may not see, and so cannot watch
            {{- else if eq $cause "certificate_expiring" }}a broker's certificate expires within two weeks
            {{- else if eq $cause "reassignment_stuck" }}a reassignment has stopped making progress
            {{- else }}something puts it at risk: {{ $cause }}{{ end }}{{ end }}.
          description: This is a risk, and leaves the verdict as it is. rollcall's status page names the brokers and topics.
          runbook_url: 'docs/runbooks/KafkaRiskyOperation.md#{{ $labels.advisory }}'
          dashboard_url: 'http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster={{ $labels.kafka_cluster | urlquery }}'

      - alert: RollcallDegraded
        expr: group without (alert) (kafka_cluster_alert:rollcall_alert:raised{alert="RollcallDegraded"})
        labels:
          severity: warning
        annotations:
          summary: >-
            Kafka cluster {{ $labels.kafka_cluster }}:
            {{ with $cause := $labels.problem }}
            {{- if eq $cause "state_locked" }}another process holds rollcall's state directory, so nothing is being saved
            {{- else if eq $cause "state_unwritable" }}rollcall cannot write its state directory, so a restart would lose its memory
            {{- else if eq $cause "state_slow_disk" }}rollcall's state directory is too slow, so a restart would lose its memory
            {{- else if eq $cause "notification_failing" }}a receiver does not take rollcall's notifications
            {{- else if eq $cause "clusters_file_refused" }}its daemon refuses the clusters file, so no change to it is in force
            {{- else if eq $cause "discovery_failing" }}its daemon cannot discover clusters, so others may go unwatched
            {{- else if eq $cause "quorum_denied" }}rollcall may not describe the controller quorum
            {{- else if eq $cause "reassignments_denied" }}rollcall may not list reassignments
            {{- else if eq $cause "topic_configs_denied" }}rollcall may not read topics' settings, and must guess their min ISR
            {{- else if eq $cause "offsets_denied" }}rollcall may not read offsets, and cannot see catch-up or stuck writes
            {{- else if eq $cause "log_dirs_denied" }}rollcall may not describe log directories
            {{- else if eq $cause "groups_denied" }}rollcall may not describe groups, and cannot see commits fail
            {{- else }}rollcall is short of something that it needs: {{ $cause }}{{ end }}{{ end }}.
          description: rollcall goes on watching. Its status page and its log give the detail and the fix.
          runbook_url: 'docs/runbooks/RollcallDegraded.md#{{ $labels.problem }}'
          dashboard_url: 'http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster={{ $labels.kafka_cluster | urlquery }}'

      # The window also catches one instance whose cluster was replaced.
      - alert: RollcallNameCollision
        expr: |
          topk by (kafka_cluster) (1, group without (cluster_id) (kafka_cluster:rollcall_scraped:timestamp))
          and on (kafka_cluster) count by (kafka_cluster) (group by (kafka_cluster, cluster_id) (last_over_time(rollcall_cluster_info[3m]))) > 1
        labels:
          severity: warning
        annotations:
          summary: >-
            Kafka cluster {{ $labels.kafka_cluster }}: more than one cluster goes by this name, so nothing is suppressed.
          description: |-
            {{ range printf `last_over_time(rollcall_cluster_info{kafka_cluster=%q}[3m])` $labels.kafka_cluster | query | sortByLabel "cluster_id" | sortByLabel "instance" -}}
            {{ .Labels.instance }} has seen cluster id {{ .Labels.cluster_id }}.
            {{ end -}}
            Give each cluster its own ROLLCALL_CLUSTER_NAME. If one instance has seen both, its brokers' addresses now lead to another cluster.
          runbook_url: 'docs/runbooks/RollcallNameCollision.md'
          dashboard_url: 'http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster={{ $labels.kafka_cluster | urlquery }}'

      # `for` lets a daemon notice that Prometheus is back. A daemon that has restarted needs time to find a problem again.
      - alert: RollcallWiringBroken
        expr: |
          group without (alert) (
            kafka_cluster_alert:rollcall_alert:raised{alert="RollcallWiringBroken"}
            or last_over_time(kafka_cluster_alert:rollcall_alert:raised{alert="RollcallWiringBroken"}[3m])
              and on (kafka_cluster, problem) ALERTS{alertname="RollcallWiringBroken",alertstate="firing"}
              and on (kafka_cluster) changes(rollcall_start_timestamp_seconds[3m]) > 0
          )
        for: 30s
        labels:
          severity: warning
        annotations:
          summary: >-
            Kafka cluster {{ $labels.kafka_cluster }}: its alert wiring has a problem: {{ $labels.problem }}.
          description: A restart may page, or an incident may not. rollcall's status page, its log and `rollcall wire` give the detail and the fix.
          runbook_url: 'docs/runbooks/RollcallWiringBroken.md'
          dashboard_url: 'http://localhost:3000/d/rollcall-maintenance?var-kafka_cluster={{ $labels.kafka_cluster | urlquery }}'
