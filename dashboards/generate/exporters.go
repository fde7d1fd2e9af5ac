package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

func exporterJobs() *dashboard.QueryVariableBuilder {
	return labelVariable("job", "Exporter jobs", "up").
		Description("The scrape jobs of this cluster's JMX, node and lag exporters, for the last row.").
		Multi(true).IncludeAll(true).AllValue(".+").
		Current(dashboard.VariableOption{
			Text:  dashboard.StringOrArrayOfString{String: new("All")},
			Value: dashboard.StringOrArrayOfString{String: new("$__all")},
		})
}

// exportersRow shows what a Kafka client cannot see. Other exporters' series
// may lack kafka_cluster, but those of another cluster are left out.
func exportersRow() *dashboard.RowBuilder {
	const needsJMX = "Needs the JMX exporter"
	x := scope{"job=~\"$job\", kafka_cluster=~`${kafka_cluster:regex}|`"}
	brokerCPU := fmt.Sprintf("max by (instance) (rate(%s[$__rate_interval]) and on (job, instance) %s)",
		x.series("process_cpu_seconds_total"), x.series("kafka_server_replicamanager_leadercount"))
	nodeCPU := fmt.Sprintf("topk(20, 1 - avg by (instance) (rate(%s[$__rate_interval])))", x.series("node_cpu_seconds_total", `mode="idle"`))
	remaining := func(what string) string {
		return fmt.Sprintf("sum by (instance) (%s)", x.series("kafka_log_logmanager_remaining"+what+"torecover"))
	}
	throttled := fmt.Sprintf("max by (instance, request) (%s)",
		x.series("kafka_network_requestmetrics_throttletimems", `quantile="0.99"`, `request=~"Produce|FetchConsumer|FetchFollower"`))
	lag := fmt.Sprintf("topk(10, sum by (consumergroup) (max by (consumergroup, topic, partition) (%s > 0)))", x.series("kafka_consumergroup_lag"))

	return dashboard.NewRowBuilder("From JMX, node and lag exporters").Collapsed(true).
		WithPanel(graph("Broker CPU", "Cores used by each broker's JVM. The others take on the load of one that is away.", units.Short).Span(12).
			NoValue(needsJMX).WithTarget(query("A", brokerCPU, "{{instance}}"))).
		WithPanel(graph("Host CPU", "The twenty busiest hosts. Start a roll below 60%.", units.PercentUnit).Span(12).Max(1).
			NoValue("Needs node_exporter").WithTarget(query("A", nodeCPU, "{{instance}}"))).
		WithPanel(counts("Log recovery", "remainingLogsToRecover and remainingSegmentsToRecover: a broker that stopped uncleanly is away until they reach zero.").
			NoValue("None, or no JMX exporter").
			WithTarget(query("A", remaining("logs"), "{{instance}} logs")).
			WithTarget(query("B", remaining("segments"), "{{instance}} segments"))).
		WithPanel(graph("Throttle time", "The 99th percentile of the delay that quotas add to a request.", units.Milliseconds).
			NoValue(needsJMX).WithTarget(query("A", throttled, "{{instance}} {{request}}"))).
		WithPanel(graph("Consumer lag", "The ten groups that are furthest behind, in offsets.", units.Short).
			NoValue("None, or no kafka_exporter").WithTarget(query("A", lag, "{{consumergroup}}")))
}
