package detector

import "time"

// An Assessment is the detector's conclusion from one observation and all
// before it. It is never modified, so any goroutine may read it. Its JSON form
// is the body of /api/v1/status.
//
// Sentences quote racks, paths and ids as the cluster gave them: whoever shows
// one must keep it text.
type Assessment struct {
	At      time.Time `json:"at"`
	Verdict Verdict   `json:"verdict"`
	// Since is when this verdict began.
	Since time.Time `json:"since"`
	// Summary is the gravest reason's sentence, or says that all is well.
	Summary string `json:"summary"`

	// Suppress is set while restart noise may be held back.
	Suppress bool `json:"suppress"`
	// Veto is set while this instance forbids suppression by any other.
	Veto bool `json:"veto"`
	// LingerUntil is set while suppression rests on the linger alone.
	LingerUntil time.Time `json:"linger_until,omitzero"`
	// Blockers each end suppression, whatever the reasons. Telling any but SwitchedOff takes a view of the topics.
	Blockers []Blocker `json:"blockers,omitempty"`
	// Escalation is when it will page if nothing changes. It is nil in an
	// incident, and when nothing is heading for one.
	Escalation *Escalation `json:"escalation,omitempty"`

	// Reasons hold now; the gravest comes first.
	Reasons []Finding `json:"reasons"`
	// Pending reasons are seen, but have yet to last for the confirm time.
	Pending []Finding `json:"pending"`
	// IncidentReasons have held at some time in the present incident.
	// Recovering is never among them.
	IncidentReasons []Reason `json:"incident_reasons"`
	Advisories      []Advice `json:"advisories"`
	// Declarations are those in force, even while blind.
	Declarations []Declaration `json:"declarations,omitempty"`

	// Blind says why there is no usable Metadata. It is nil when there is.
	Blind *Trouble `json:"blind,omitempty"`
	// LastSuccess is when the latest usable Metadata was asked for.
	LastSuccess time.Time `json:"last_success,omitzero"`
	// ClusterID is that of the cluster that last answered, adopted or not.
	ClusterID string `json:"cluster_id,omitempty"`
	// Cluster is nil, and Brokers is empty, while blind and while another
	// cluster answers: figures are absent rather than stale.
	Cluster  *Cluster   `json:"cluster,omitempty"`
	Brokers  []Broker   `json:"brokers"`
	Evidence []Evidence `json:"evidence"`
	MSK      *MSK       `json:"msk,omitempty"`

	// Event is the open event, if there is one.
	Event *Event `json:"event,omitempty"`
	// Ended is the event that this step closed, if it closed one.
	Ended  *Event `json:"-"`
	Totals Totals `json:"totals"`

	gate gate
}

// Holds reports whether a reason holds. One that is only pending does not.
func (a *Assessment) Holds(reason Reason) bool {
	_, found := findReason(a.Reasons, reason)
	return found
}

// Seconds is a length of time, as JSON and Prometheus want it.
type Seconds float64

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

func seconds(d time.Duration) Seconds { return Seconds(d.Seconds()) }

// A Finding is a reason with its particulars.
type Finding struct {
	Reason Reason `json:"reason"`
	// Since is when its condition was first seen, confirm time included.
	Since   time.Time  `json:"since"`
	Brokers []BrokerID `json:"brokers,omitempty"`
	// Topics holds at most MaxNamedTopics, internal topics first.
	Topics   []string `json:"topics,omitempty"`
	Sentence string   `json:"sentence"`
}

// MaxNamedTopics caps every list of topics that a person or a label would see.
const MaxNamedTopics = 20

// Advice is an advisory with its particulars.
type Advice struct {
	Advisory Advisory   `json:"advisory"`
	Brokers  []BrokerID `json:"brokers,omitempty"`
	Topics   []string   `json:"topics,omitempty"`
	Sentence string     `json:"sentence"`
}

// An Escalation is the earliest incident that is due.
type Escalation struct {
	Reason Reason    `json:"reason"`
	At     time.Time `json:"at"`
}

// Cluster holds the figures for the cluster as a whole. Counts of partitions
// include fragile, ignored and new topics.
type Cluster struct {
	Mode Mode `json:"mode"`
	// Controller is NoBroker when there is none, and when KRaft's is not known.
	Controller BrokerID `json:"controller"`
	// Voters and VotersDown are empty without evidence of a KRaft quorum. While it is lost, they are as last known.
	Voters     []BrokerID `json:"voters,omitempty"`
	VotersDown []BrokerID `json:"voters_down,omitempty"`

	BrokersListed   int `json:"brokers_listed"`
	BrokersExpected int `json:"brokers_expected"`
	// Whole means that nothing is missing and every replica holder is listed.
	Whole bool `json:"whole"`
	// WritesSafe means that no partition is harmed, bar fragile ones that a
	// restart explains and ignored ones, that no broker that leads or is in an
	// ISR is silent or cut off, and that no write is known to be stuck
	// or failing. It is false while no topic is visible.
	WritesSafe bool `json:"writes_safe"`

	Topics          int `json:"topics"`
	Partitions      int `json:"partitions"`
	UnderReplicated int `json:"under_replicated_partitions"`
	AtMinISR        int `json:"at_min_isr_partitions"`
	// UnderMinISR leaves out the partitions that have no leader.
	UnderMinISR int `json:"under_min_isr_partitions"`
	Offline     int `json:"offline_partitions"`
	Fragile     int `json:"fragile_partitions"`
	// MinISRMargin is how many more in-sync replicas the worst partition can
	// lose before writes fail. It leaves out fragile and ignored partitions,
	// and is nil if there are no others.
	MinISRMargin *int `json:"min_isr_margin,omitempty"`
	// MinISRAssumed counts the topics whose min ISR could not be read.
	MinISRAssumed int `json:"min_isr_assumed_topics"`
	HiddenTopics  int `json:"hidden_topics"`
	// LeaderImbalance counts partitions led by another than their first replica.
	LeaderImbalance int `json:"leader_imbalance_partitions"`
	Reassigning     int `json:"reassigning_partitions"`

	Observers Observers `json:"observers,omitzero"`
	// Groups is nil without that evidence.
	Groups *Groups `json:"groups,omitempty"`
	// CommitsFailing are the brokers at which offsets cannot be committed.
	CommitsFailing []BrokerID `json:"commits_failing,omitempty"`
	// CanaryUncovered are the brokers that lead none of the canary's partitions.
	CanaryUncovered []BrokerID `json:"canary_uncovered,omitempty"`

	// Harmed holds at most MaxNamedTopics of each kind of Excuse, worst first.
	Harmed []Harm `json:"harmed"`
	// FragileDown counts the fragile partitions that an orderly absence has
	// taken down. They leave the verdict as it is, and have their own alert.
	FragileDown int `json:"fragile_down_partitions"`
	// FragileTopics names at most MaxNamedTopics, internal topics first.
	FragileTopics []string `json:"fragile_topics"`
	// Weaknesses is complete, and so too long for a status: in order of kind,
	// then internal topics first.
	Weaknesses []Weakness `json:"-"`
}

// Observers counts Confluent observer replicas.
type Observers struct {
	Assigned int `json:"assigned"`
	// Available ones are on a listed broker and not offline.
	Available int `json:"available"`
	// Promoted ones are in their ISR.
	Promoted int `json:"promoted"`
	// LagOffsets is the sum over those that were last measured.
	LagOffsets int64 `json:"lag_offsets"`
}

// Harm is the partitions of one topic that take no acks=all writes.
type Harm struct {
	Topic       string `json:"topic"`
	Offline     int    `json:"offline_partitions"`
	UnderMinISR int    `json:"under_min_isr_partitions"`
	Excuse      Excuse `json:"excuse"`
}

// An Excuse is why harm raises no reason.
type Excuse string

// The excuses.
const (
	NoExcuse      Excuse = "none"
	ExcuseFragile Excuse = "fragile"
	ExcuseIgnored Excuse = "ignored"
	ExcuseNew     Excuse = "new"
)

// A Weakness is something in a topic's set-up that a restart would find out.
type Weakness struct {
	Kind  WeaknessKind `json:"kind"`
	Topic string       `json:"topic"`
	// Partitions counts those that have it.
	Partitions int `json:"partitions"`
	// Replicas is the fewest synchronous replicas among them.
	Replicas int `json:"replicas"`
	MinISR   int `json:"min_isr"`
	// Internal marks __consumer_offsets and __transaction_state.
	Internal bool `json:"internal"`
	Ignored  bool `json:"ignored"`
}

// WeaknessKind is a kind of Weakness.
type WeaknessKind string

// The kinds of weakness. The first two are the fragile partitions.
const (
	SingleReplica WeaknessKind = "single_replica"
	// NoSpareReplica is several replicas, but no more than min ISR.
	NoSpareReplica WeaknessKind = "no_spare_replica"
	// MinISROne is several replicas with a min ISR, read and not assumed, of 1.
	MinISROne              WeaknessKind = "min_isr_one"
	UncleanElectionEnabled WeaknessKind = "unclean_election_enabled"
	// SharedRack is synchronous replicas that share a rack while another rack
	// holds none of them.
	SharedRack WeaknessKind = "shared_rack"
	// LeftoverThrottle is throttled replicas in a topic that is not being moved.
	LeftoverThrottle WeaknessKind = "leftover_throttle"
)

// WeaknessKinds lists every kind, the worst first.
func WeaknessKinds() []WeaknessKind {
	return []WeaknessKind{SingleReplica, NoSpareReplica, MinISROne, UncleanElectionEnabled, SharedRack, LeftoverThrottle}
}

// Broker holds the figures for one expected broker.
type Broker struct {
	ID BrokerID `json:"id"`
	// Host, Port and Rack are as last listed, and empty if it never was.
	Host  string      `json:"host,omitempty"`
	Port  int32       `json:"port,omitempty"`
	Rack  string      `json:"rack,omitempty"`
	State BrokerState `json:"state"`
	// Since is when it entered that state.
	Since time.Time `json:"since"`
	// Departure is set while it has an open absence.
	Departure Departure `json:"departure,omitempty"`

	Leaders          int `json:"leaders"`
	PreferredLeaders int `json:"preferred_leaders"`
	Replicas         int `json:"replicas"`
	MissingReplicas  int `json:"missing_replicas"`
	// LagOffsets is 0 when nothing is missing, and nil when it is not known.
	LagOffsets *int64 `json:"lag_offsets,omitempty"`
	// CatchupEstimate is the time left at the recent rate, if the lag is falling.
	CatchupEstimate Seconds `json:"catchup_estimate_seconds,omitempty"`
	// ProbeLatency is that of the latest probe, if it was answered.
	ProbeLatency Seconds  `json:"probe_latency_seconds,omitempty"`
	LogDirs      []LogDir `json:"log_dirs,omitempty"`
	// CertificateExpires is zero without TLS.
	CertificateExpires time.Time `json:"certificate_expires,omitzero"`

	// SafeToRestart is Check's answer being Yes, fragile partitions included.
	SafeToRestart bool `json:"safe_to_restart"`
}

// Totals count from the making of the Detector. They are not part of its state.
type Totals struct {
	// Restarts counts orderly departures in which the broker did stop.
	Restarts          int `json:"restarts"`
	Crashes           int `json:"crashes"`
	ControllerChanges int `json:"controller_changes"`
	// ISRShrinks and ISRExpands count replicas, net per broker and observation.
	ISRShrinks int `json:"isr_shrinks"`
	ISRExpands int `json:"isr_expands"`
	// Events counts those that have ended.
	Events map[EventKind]int `json:"events"`
	// Reasons and Advisories count how often each began to hold.
	Reasons    map[Reason]int   `json:"reasons"`
	Advisories map[Advisory]int `json:"advisories"`
}
