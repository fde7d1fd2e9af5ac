package detector

// Verdict is the answer to "is this a restart, or should someone wake up?".
type Verdict string

// The verdicts, from the mildest to the gravest.
const (
	Healthy     Verdict = "healthy"
	Maintenance Verdict = "maintenance"
	Degraded    Verdict = "degraded"
	Unknown     Verdict = "unknown"
	Incident    Verdict = "incident"
)

// Verdicts lists every verdict, from the mildest to the gravest.
func Verdicts() []Verdict { return []Verdict{Healthy, Maintenance, Degraded, Unknown, Incident} }

// Reason is why a verdict is not Healthy.
type Reason string

// The reasons. docs/verdicts.md says when each holds.
const (
	BrokerRestarting Reason = "broker_restarting"
	CatchingUp       Reason = "catching_up"

	BrokerCrashed        Reason = "broker_crashed"
	CatchupSlow          Reason = "catchup_slow"
	DepartureUnseen      Reason = "departure_unseen"
	ReplicasLagging      Reason = "replicas_lagging"
	ZooKeeperUnreachable Reason = "zookeeper_unreachable"
	LoginRefused         Reason = "login_refused"

	PartitionsOffline   Reason = "partitions_offline"
	UnderMinISR         Reason = "under_min_isr"
	MultipleBrokersDown Reason = "multiple_brokers_down"
	NoController        Reason = "no_controller"
	LogDirOffline       Reason = "log_dir_offline"
	ObserverPromoted    Reason = "observer_promoted"
	UncleanElection     Reason = "unclean_election"
	RecordsLost         Reason = "records_lost"
	BrokerMismatch      Reason = "broker_mismatch"
	BrokerUnreachable   Reason = "broker_unreachable"
	MetadataDiverged    Reason = "metadata_diverged"
	BrokerOverdue       Reason = "broker_overdue"
	ReplicationStalled  Reason = "replication_stalled"
	RepeatedCrashes     Reason = "repeated_crashes"
	RestartLoop         Reason = "restart_loop"
	ClientsFailing      Reason = "clients_failing"
	ConnectionsFailing  Reason = "connections_failing"
	Recovering          Reason = "recovering"

	NoData           Reason = "no_data"
	NoTopics         Reason = "no_topics"
	ClusterIDChanged Reason = "cluster_id_changed"
	ISRNotReported   Reason = "isr_not_reported"
)

// Reasons lists every reason, the gravest first.
func Reasons() []Reason { return column(rules, func(r rule) Reason { return r.reason }) }

// Verdict is the verdict that the reason calls for.
func (r Reason) Verdict() Verdict { return r.rule().verdict }

// Summary is what its alert says is wrong. It is empty for a reason that no alert names.
func (r Reason) Summary() string { return r.rule().summary }

// Action is what its page says to do first. It is empty for a reason that does not page.
func (r Reason) Action() string { return r.rule().action }

func (r Reason) rule() rule {
	if i := r.rank(); i < len(rules) {
		return rules[i]
	}
	return rule{}
}

// rank is its place in the table. One that is not known comes last.
func (r Reason) rank() int {
	for i := range rules {
		if rules[i].reason == r {
			return i
		}
	}
	return len(rules)
}

// A Blocker ends suppression without being a reason.
type Blocker string

// The blockers.
const (
	SuppressLimit   Blocker = "suppress_limit"
	BrokerSilent    Blocker = "broker_silent"
	WritesStuck     Blocker = "writes_stuck"
	LagWithoutSpare Blocker = "lag_without_spare"
	WritesDelayed   Blocker = "writes_delayed"
	ClientsWaiting  Blocker = "clients_waiting"
	// SwitchedOff holds while a SuppressOff declaration is in force.
	SwitchedOff Blocker = Blocker(SuppressOff)
)

// Blockers lists every blocker.
func Blockers() []Blocker {
	return column(blockerRules, func(r blockerRule) Blocker { return r.blocker })
}

// Advisory names a risk, whatever the verdict.
type Advisory string

// The advisories.
const (
	RollTooFast                      Advisory = "roll_too_fast"
	ReassignmentWhileUnderReplicated Advisory = "reassignment_while_under_replicated"
	MinISRLowered                    Advisory = "min_isr_lowered"
	LargeReassignment                Advisory = "large_reassignment"
	ObserverInISR                    Advisory = "observer_in_isr"
	PlacementMismatch                Advisory = "placement_mismatch"
	QuorumVoterDown                  Advisory = "quorum_voter_down"
	TopicsHidden                     Advisory = "topics_hidden"
	CertificateExpiring              Advisory = "certificate_expiring"
	ReassignmentStuck                Advisory = "reassignment_stuck"
)

// Advisories lists every advisory.
func Advisories() []Advisory {
	return column(advisoryRules, func(r advisoryRule) Advisory { return r.advisory })
}

func column[Row, Cell any](table []Row, of func(Row) Cell) []Cell {
	var cells []Cell
	for _, row := range table {
		cells = append(cells, of(row))
	}
	return cells
}

// BrokerState is what a broker is doing.
type BrokerState string

// The states of a broker.
const (
	StateUp         BrokerState = "up"
	StateSilent     BrokerState = "silent"
	StateLeaving    BrokerState = "leaving"
	StateAway       BrokerState = "away"
	StateCatchingUp BrokerState = "catching_up"
	StateLagging    BrokerState = "lagging"
)

// BrokerStates lists every state.
func BrokerStates() []BrokerState {
	return []BrokerState{StateUp, StateSilent, StateLeaving, StateAway, StateCatchingUp, StateLagging}
}

// Departure is how a broker left.
type Departure string

// The ways to leave.
const (
	Orderly Departure = "orderly"
	Crash   Departure = "crash"
	Unseen  Departure = "unseen"
)
