// Package recording writes down what the detector was shown during an event,
// and judges it again.
//
// A recording is lines of JSON in a series of gzip members, so zcat reads it.
// It is made of parts, one for each unbroken stretch of watching. A part begins
// with a header; each round after that holds only what changed since the last.
// docs/state.md describes the lines.
package recording

import (
	"encoding/json"
	"regexp"
	"time"

	"rollcall/detector"
)

const (
	formatName    = "rollcall-recording"
	formatVersion = 1
)

// The types below are the stored form, and so a promise. They repeat the
// detector's so that a change there cannot alter it unnoticed: the conversions
// between the two stop compiling. Durations are in nanoseconds.

// A line sets one of its fields.
type line struct {
	Part  *header      `json:"part,omitempty"`
	Topic *topicChange `json:"topic,omitempty"`
	Round *round       `json:"round,omitempty"`
}

type signature struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type header struct {
	signature
	Rollcall string `json:"rollcall"`
	Event    string `json:"event"`
	Config   config `json:"config"`
	// State is the detector's, and absent if the detector was new.
	State json.RawMessage `json:"state,omitempty"`
	// Baseline is set when the first round is the one that led to State. It is
	// there to be built on, and is not judged again.
	Baseline bool `json:"baseline,omitempty"`
}

type config struct {
	PollInterval      time.Duration  `json:"poll_interval"`
	Confirm           time.Duration  `json:"confirm"`
	RestartBudget     time.Duration  `json:"restart_budget"`
	CrashBudget       time.Duration  `json:"crash_budget"`
	UnreachableBudget time.Duration  `json:"unreachable_budget"`
	StallBudget       time.Duration  `json:"stall_budget"`
	CatchupBudget     time.Duration  `json:"catchup_budget"`
	SuppressLimit     time.Duration  `json:"suppress_limit"`
	Linger            time.Duration  `json:"linger"`
	MaxRestarts       int            `json:"max_restarts"`
	RackRolls         bool           `json:"rack_rolls"`
	IgnoreTopics      *regexp.Regexp `json:"ignore_topics,omitempty"`
}

// A topicChange belongs to the Metadata of the next round. Each topic has a
// line of its own so that no buffer ever holds a whole cluster.
type topicChange struct {
	Name    string `json:"name"`
	Deleted bool   `json:"deleted,omitempty"`
	ID      []byte `json:"id,omitempty"`
	Count   int    `json:"count,omitempty"`
	// Partitions holds those that changed: for each, its position, index,
	// leader and epoch, then its replicas, ISR and offline replicas, each list
	// after its length.
	Partitions []detector.BrokerID `json:"partitions,omitempty"`
}

type round struct {
	At               time.Time     `json:"at"`
	ClockStep        time.Duration `json:"clock_step,omitempty"`
	First            bool          `json:"first,omitempty"`
	MetadataAge      time.Duration `json:"metadata_age,omitempty"`
	Trouble          trouble       `json:"trouble,omitzero"`
	Probes           []probe       `json:"probes,omitzero"`
	HiddenTopics     int           `json:"hidden_topics,omitempty"`
	Lags             []lag         `json:"lags,omitzero"`
	Handovers        []handover    `json:"handovers,omitzero"`
	StuckWrites      []stuckWrite  `json:"stuck_writes,omitzero"`
	QuorumAge        time.Duration `json:"quorum_age,omitempty"`
	ReassignmentsAge time.Duration `json:"reassignments_age,omitempty"`
	ZooKeeperWait    time.Duration `json:"zookeeper_wait,omitempty"`
	LoginRefused     time.Duration `json:"login_refused,omitempty"`
	Dials            []dial        `json:"dials,omitzero"`
	Coordinators     []attempt     `json:"coordinators,omitzero"`
	Canary           *canary       `json:"canary,omitempty"`
	Truncations      []truncation  `json:"truncations,omitzero"`
	Rebalanced       []uint32      `json:"rebalanced,omitzero"`

	Zone          *change[string]         `json:"zone,omitempty"`
	Metadata      *change[*metadata]      `json:"metadata,omitempty"`
	Quorum        *change[*quorum]        `json:"quorum,omitempty"`
	Configs       *change[*configsChange] `json:"configs,omitempty"`
	ConfigsAsOf   *change[time.Time]      `json:"configs_as_of,omitempty"`
	Reassignments *change[*reassignments] `json:"reassignments,omitempty"`
	Disks         *change[[]disks]        `json:"disks,omitempty"`
	Groups        *change[*groups]        `json:"groups,omitempty"`
	MSK           *change[*msk]           `json:"msk,omitempty"`
	Evidence      *change[[]evidence]     `json:"evidence,omitempty"`
	Declarations  *change[[]declaration]  `json:"declarations,omitempty"`
	Live          *change[Judgement]      `json:"live,omitempty"`
}

// A change replaces a value, perhaps with nil. Without one the value stands.
type change[T any] struct {
	To T `json:"to"`
}

type trouble struct {
	Cause  detector.Cause `json:"cause"`
	Detail string         `json:"detail"`
}

type probe struct {
	Broker         detector.BrokerID `json:"broker"`
	Outcome        detector.Outcome  `json:"outcome"`
	Age            time.Duration     `json:"age,omitempty"`
	Latency        time.Duration     `json:"latency,omitempty"`
	MetadataOffset int64             `json:"offset,omitempty"`
	Dissents       bool              `json:"dissents,omitempty"`
	Mismatch       detector.Mismatch `json:"mismatch,omitempty"`
}

type partitionID struct {
	Topic string `json:"topic"`
	Index int32  `json:"partition"`
}

type lag struct {
	partitionID
	Broker  detector.BrokerID `json:"broker"`
	Offsets int64             `json:"offsets"`
}

type handover struct {
	partitionID
	From      detector.BrokerID `json:"from"`
	To        detector.BrokerID `json:"to"`
	Committed int64             `json:"committed"`
	Inherited int64             `json:"inherited"`
}

type stuckWrite struct {
	partitionID
	Leader detector.BrokerID `json:"leader"`
	Age    time.Duration     `json:"age"`
}

type metadata struct {
	ClusterID  string            `json:"cluster_id"`
	Mode       detector.Mode     `json:"mode"`
	Controller detector.BrokerID `json:"controller"`
	CapsMinISR bool              `json:"caps_min_isr"`
	Brokers    []node            `json:"brokers"`
}

type node struct {
	ID   detector.BrokerID `json:"id"`
	Host string            `json:"host"`
	Port int32             `json:"port"`
	Rack string            `json:"rack,omitempty"`
}

type quorum struct {
	Leader detector.BrokerID `json:"leader"`
	Voters []voter           `json:"voters,omitzero"`
}

type voter struct {
	ID    detector.BrokerID `json:"id"`
	Quiet time.Duration     `json:"quiet,omitempty"`
}

type configsChange struct {
	Set     map[string]topicConfig `json:"set,omitempty"`
	Removed []string               `json:"removed,omitempty"`
}

type topicConfig struct {
	MinISR          int        `json:"min_isr"`
	UncleanElection bool       `json:"unclean_election,omitempty"`
	Throttled       bool       `json:"throttled,omitempty"`
	Placement       *placement `json:"placement,omitempty"`
}

type placement struct {
	Synchronous []rackCount `json:"synchronous,omitzero"`
	Observers   []rackCount `json:"observers,omitzero"`
}

type rackCount struct {
	Rack  string `json:"rack"`
	Count int    `json:"count"`
}

type reassignments struct {
	Moves []move `json:"moves,omitzero"`
}

type move struct {
	partitionID
	Adding   []detector.BrokerID `json:"adding,omitzero"`
	Removing []detector.BrokerID `json:"removing,omitzero"`
}

type disks struct {
	Broker detector.BrokerID `json:"broker"`
	Dirs   []logDir          `json:"dirs,omitzero"`
}

type logDir struct {
	Path        string `json:"path"`
	Offline     bool   `json:"offline,omitempty"`
	TotalBytes  int64  `json:"total_bytes,omitempty"`
	UsableBytes int64  `json:"usable_bytes,omitempty"`
}

type msk struct {
	State           string `json:"state"`
	Express         bool   `json:"express,omitempty"`
	Rebalancing     bool   `json:"rebalancing,omitempty"`
	Operation       string `json:"operation,omitempty"`
	RestartsBrokers bool   `json:"restarts_brokers,omitempty"`
}

type evidence struct {
	Kind       detector.EvidenceKind `json:"kind"`
	Available  bool                  `json:"available"`
	Permission string                `json:"permission,omitempty"`
}

type declaration struct {
	ID      string                   `json:"id"`
	Kind    detector.DeclarationKind `json:"kind"`
	Brokers []detector.BrokerID      `json:"brokers,omitzero"`
	Rack    string                   `json:"rack,omitempty"`
	Start   time.Time                `json:"start"`
	End     time.Time                `json:"end"`
	Reason  string                   `json:"reason"`
}

// convert maps a slice, and keeps nil apart from empty.
func convert[From, To any](from []From, f func(From) To) []To {
	if from == nil {
		return nil
	}
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = f(v)
	}
	return to
}
