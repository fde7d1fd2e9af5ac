// Package rules holds rollcall's Prometheus rules and Alertmanager files, and names its alerts.
package rules

import (
	_ "embed"
	"slices"

	"rollcall/internal/alert"
)

// The shipped files. The first is what [Generate] gives by default: `go test ./rules -update` writes it.
var (
	//go:embed rollcall.rules.yml
	Prometheus string
	//go:embed rollcall.tmpl
	Template string
	//go:embed alertmanager.yml
	Alertmanager string
)

// The names under which the rules and the template are shipped.
const (
	PrometheusFile = "rollcall.rules.yml"
	TemplateFile   = "rollcall.tmpl"
)

// The alerts.
const (
	KafkaRestartInProgress = "KafkaRestartInProgress"
	KafkaBrokerRestarting  = "KafkaBrokerRestarting"

	KafkaIncident         = "KafkaIncident"
	KafkaFragileTopicDown = "KafkaFragileTopicDown"
	RollcallBlind         = "RollcallBlind"

	KafkaDegraded         = "KafkaDegraded"
	KafkaRiskyOperation   = "KafkaRiskyOperation"
	RollcallDegraded      = "RollcallDegraded"
	RollcallNameCollision = "RollcallNameCollision"
	RollcallWiringBroken  = "RollcallWiringBroken"
)

// The labels that name the cluster on every alert, and the broker on KafkaBrokerRestarting.
const (
	ClusterLabel = "kafka_cluster"
	BrokerLabel  = "broker"
)

// Sources are the alerts that inhibit restart noise. They are for nobody.
func Sources() []string { return names(alert.Source) }

// Pages are the alerts for the pager.
func Pages() []string { return names(alert.Page) }

// Tickets are the alerts that can wait for working hours.
func Tickets() []string { return names(alert.Ticket) }

// Alerts are all of them.
func Alerts() []string { return slices.Concat(Sources(), Pages(), Tickets()) }

func names(severity alert.Severity) (names []string) {
	for _, d := range alert.Table() {
		if d.Severity == severity {
			names = append(names, string(d.Name))
		}
	}
	return names
}
