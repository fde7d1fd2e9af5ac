package alert

import (
	"slices"

	"rollcall/detector"
)

// A Definition is one row of the table.
type Definition struct {
	Name     Name
	Severity Severity
	// CauseLabel tells its cases apart, if it has several.
	CauseLabel string
	// Words are for an alert without a cause, and for a cause that has none of its own.
	Words
	Causes []Cause
}

// Words follow "Kafka cluster NAME: ". Only a page has an action.
type Words struct{ Summary, Action string }

// A Cause is one value of a CauseLabel.
type Cause struct {
	Value string
	Words
}

// The causes of RollcallDegraded, beside those of [Denied].
const (
	StateLocked         = "state_locked"
	StateUnwritable     = "state_unwritable"
	StateSlowDisk       = "state_slow_disk"
	NotificationFailing = "notification_failing"
	ClustersFileRefused = "clusters_file_refused"
	DiscoveryFailing    = "discovery_failing"
)

// MeanwhileDoNot ends the description of each page about the cluster.
const MeanwhileDoNot = "restart no other broker, reassign nothing, and do not lower min.insync.replicas"

var table = []Definition{
	{Name: KafkaRestartInProgress, Severity: Source},
	{Name: KafkaBrokerRestarting, Severity: Source},
	{
		Name: KafkaIncident, Severity: Page, CauseLabel: "reason", Causes: reasonsOf(detector.Incident),
		Words: Words{"there is an incident", "Follow the runbook."},
	},
	{
		Name: KafkaFragileTopicDown, Severity: Page,
		Words: Words{
			"a restart has stopped writes to partitions that have no replica to spare",
			"Let the restart finish, and tell the topics' owners. Meanwhile " + MeanwhileDoNot + ". Afterwards add replicas, or accept the outage with ROLLCALL_IGNORE_TOPICS.",
		},
	},
	{
		Name: RollcallBlind, Severity: Page,
		Words: Words{
			"rollcall has not seen it for two minutes, and it may be down altogether",
			"Check first whether clients can reach Kafka. If they can, run `rollcall doctor` with the daemon's settings.",
		},
	},
	{Name: KafkaDegraded, Severity: Ticket, CauseLabel: "reason", Causes: reasonsOf(detector.Degraded), Words: Words{Summary: "it is degraded"}},
	{
		Name: KafkaRiskyOperation, Severity: Ticket, CauseLabel: "advisory", Words: Words{Summary: "something puts it at risk"},
		Causes: []Cause{
			ticket(detector.RollTooFast, "a broker was stopped before the last one had caught up"),
			ticket(detector.ReassignmentWhileUnderReplicated, "partitions are being reassigned while replicas are missing"),
			ticket(detector.MinISRLowered, "min.insync.replicas was lowered during an event"),
			ticket(detector.LargeReassignment, "more partitions are being moved at once than MSK advises"),
			ticket(detector.ObserverInISR, "an observer is still in an ISR, and no restart explains it"),
			ticket(detector.PlacementMismatch, "replicas are not where their topic's placement asks"),
			ticket(detector.QuorumVoterDown, "a controller has been down for five minutes"),
			ticket(detector.TopicsHidden, "the brokers hold topics that rollcall may not see, and so cannot watch"),
			ticket(detector.CertificateExpiring, "a broker's certificate expires within two weeks"),
			ticket(detector.ReassignmentStuck, "a reassignment has stopped making progress"),
		},
	},
	{
		Name: RollcallDegraded, Severity: Ticket, CauseLabel: "problem", Words: Words{Summary: "rollcall is short of something that it needs"},
		Causes: []Cause{
			ticket(StateLocked, "another process holds rollcall's state directory, so nothing is being saved"),
			ticket(StateUnwritable, "rollcall cannot write its state directory, so a restart would lose its memory"),
			ticket(StateSlowDisk, "rollcall's state directory is too slow, so a restart would lose its memory"),
			ticket(NotificationFailing, "a receiver does not take rollcall's notifications"),
			ticket(ClustersFileRefused, "its daemon refuses the clusters file, so no change to it is in force"),
			ticket(DiscoveryFailing, "its daemon cannot discover clusters, so others may go unwatched"),
			ticket(Denied(detector.EvidenceQuorum), "rollcall may not describe the controller quorum"),
			ticket(Denied(detector.EvidenceReassignments), "rollcall may not list reassignments"),
			ticket(Denied(detector.EvidenceTopicConfigs), "rollcall may not read topics' settings, and must guess their min ISR"),
			ticket(Denied(detector.EvidenceOffsets), "rollcall may not read offsets, and cannot see catch-up or stuck writes"),
			ticket(Denied(detector.EvidenceLogDirs), "rollcall may not describe log directories"),
			ticket(Denied(detector.EvidenceGroups), "rollcall may not describe groups, and cannot see commits fail"),
		},
	},
	{Name: RollcallNameCollision, Severity: Ticket, Words: Words{Summary: "more than one cluster goes by this name, so nothing is suppressed"}},
	{Name: RollcallWiringBroken, Severity: Ticket, CauseLabel: "problem", Words: Words{Summary: "its alert wiring has a problem"}},
}

func ticket[Value ~string](value Value, summary string) Cause {
	return Cause{string(value), Words{Summary: summary}}
}

func reasonsOf(verdict detector.Verdict) (causes []Cause) {
	for _, r := range detector.Reasons() {
		if r.Verdict() == verdict && r != detector.Recovering {
			causes = append(causes, Cause{string(r), Words{r.Summary(), r.Action()}})
		}
	}
	return causes
}

// Blindness gives the words for each cause of having no Metadata, and each reason for not judging it.
func Blindness() []Cause {
	return []Cause{
		ticket(detector.CauseStarting, "it has yet to finish its first look"),
		ticket(detector.CauseDNS, "the brokers' names do not resolve"),
		ticket(detector.CauseUnreachable, "no broker accepts a connection"),
		ticket(detector.CauseTimeout, "no broker answers in time"),
		ticket(detector.CauseTLS, "the TLS handshake fails"),
		ticket(detector.CauseSASL, "the brokers refuse its credentials"),
		ticket(detector.CauseProtocol, "what answers does not speak Kafka as expected"),
		ticket(detector.CauseTooLarge, "the answer is over its size limit"),
		ticket(detector.CauseNoBrokers, "the answer lists no brokers"),
		ticket(detector.CauseSettings, "its settings or credentials cannot be used"),
		ticket(detector.CausePanic, "a fault in rollcall has stopped the watch"),
		ticket(detector.NoTopics, "the cluster is empty, or rollcall may not describe its topics"),
		ticket(detector.ClusterIDChanged, "another cluster answers at these addresses"),
		ticket(detector.ISRNotReported, "these brokers do not say which replicas are in sync"),
	}
}

// Table lists every alert: the sources, the pages, the tickets. It must not be modified.
func Table() []Definition { return table }

// Definition is empty for a name that is not rollcall's.
func (n Name) Definition() Definition {
	if i := n.rank(); i >= 0 {
		return table[i]
	}
	return Definition{}
}

func (n Name) rank() int {
	return slices.IndexFunc(table, func(d Definition) bool { return d.Name == n })
}

// Severity says whom the alert is for.
func (n Name) Severity() Severity { return n.Definition().Severity }

// CauseLabel is reason, advisory or problem, and empty for an alert with one case.
func (n Name) CauseLabel() string { return n.Definition().CauseLabel }

// InstanceLabels are the target labels that commonly tell one instance from another. The rules
// drop them from alerts, and carry all the rest.
func InstanceLabels() []string {
	return []string{"job", "instance", "pod", "container", "endpoint", "node", "zone", "rack", "broker"}
}
