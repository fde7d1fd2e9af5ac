package detector

import (
	"slices"
	"time"
)

// BrokerID is a Kafka node id.
type BrokerID int32

const (
	// NoBroker stands where Kafka names no leader or no controller.
	NoBroker BrokerID = -1
	// UnaddressedLeader leads a partition but lacks the listener that we came
	// in on. That is a fault of configuration, not an outage of the partition.
	UnaddressedLeader BrokerID = -2
)

// An Observation is all that is known of a cluster after one round of probes.
//
// It stands alone: evidence that was not read again in this round is carried
// over. Nothing that it refers to is ever modified, so what has not changed is
// shared between observations, and the detector skips the work for it.
type Observation struct {
	// At is the wall-clock time at which the round ended. Sentences give
	// times of day in its location.
	At time.Time
	// ClockStep is how far the wall clock was set, forwards or backwards,
	// since the previous observation. Budgets do not count that time.
	ClockStep time.Duration
	// First marks the first observation of a process: whatever came before
	// it went unwatched.
	First bool

	// Metadata is the latest usable answer, however old; nil before the first.
	Metadata *Metadata
	// MetadataAge is how long before At it was asked for.
	MetadataAge time.Duration
	// Trouble says why the latest attempt at Metadata failed, if it did.
	Trouble Trouble

	// Probes has an entry for each expected broker whose address is known,
	// in order of id.
	Probes []Probe

	// Quorum is the latest word on the KRaft quorum; nil without that evidence.
	Quorum *Quorum
	// QuorumAge is how long before At the latest DescribeQuorum that named a
	// leader was sent. It is zero if none has.
	QuorumAge time.Duration
	// ZooKeeperWait is how long brokers that answer probes have given no answer
	// to what only ZooKeeper can tell them. It is zero on KRaft.
	ZooKeeperWait time.Duration
	// Configs holds the settings of those topics whose settings could be read.
	Configs *Configs
	// ConfigsAsOf is when the latest request that gave a topic's settings was
	// sent, and zero if none has. With ZooKeeper, an answer shows that it is there.
	ConfigsAsOf time.Time
	// Reassignments is nil without that evidence, and while every replica is
	// in its ISR.
	Reassignments *Reassignments
	// ReassignmentsAge is how long before At that list was asked for.
	ReassignmentsAge time.Duration
	// Disks has an entry for each broker that has described its log
	// directories since it last started, in order of id.
	Disks []Disks
	// HiddenTopics counts topics that the log directories hold and that we
	// are not allowed to describe.
	HiddenTopics int
	// MSK is nil unless the MSK API is configured and has answered of late.
	MSK *MSK
	// Dials has the latest fresh connection to each listed broker, in order of id.
	Dials []Dial
	// LoginRefused is for how long every broker that was dialled has refused our login. Dials leaves that out.
	LoginRefused time.Duration
	// Coordinators has, for each broker that coordinates consumer groups, the
	// latest question that it must have loaded its groups to answer. It is in order of id.
	Coordinators []Attempt
	// Groups is nil without that evidence.
	Groups *Groups
	// Canary is nil while it is off, or has trouble of its own.
	Canary *Canary
	// Evidence says which optional kinds of evidence can be had. A kind that
	// has been neither answered nor refused yet is left out.
	Evidence []Evidence
	// Declarations are those in force. One whose End has passed counts for nothing.
	Declarations []Declaration

	// Lags and Handovers are not carried over: each appears in the one round
	// in which it was measured. Lags holds a whole sweep or nothing.
	Lags      []Lag
	Handovers []Handover
	// StuckWrites is not carried over either. It is in order of partition, nil
	// in a round without a sweep, and empty when a sweep found none.
	StuckWrites []StuckWrite
	// Nor are these. Rebalanced has a hash of the name of each group that has
	// just been seen to rebalance, so that groups are counted and never named.
	Truncations []Truncation
	Rebalanced  []uint32
}

// EvidenceOf finds one kind in the Evidence of an observation or an assessment.
func EvidenceOf(all []Evidence, kind EvidenceKind) (e Evidence, known bool) {
	if i := slices.IndexFunc(all, func(e Evidence) bool { return e.Kind == kind }); i >= 0 {
		return all[i], true
	}
	return e, false
}

// A Probe is the standing result of asking one broker for ApiVersions.
type Probe struct {
	Broker  BrokerID
	Outcome Outcome
	// Age is how long before the observation this probe was sent.
	Age time.Duration
	// Latency is set when the broker answered.
	Latency time.Duration
	// MetadataOffset is, on KRaft, how much of the metadata log the answering
	// broker has applied. It is 0 where that is unknown, as with ZooKeeper.
	MetadataOffset int64
	// Dissents is set when an answering ZooKeeper-mode broker last listed
	// other brokers than the controller did.
	Dissents bool
	// Mismatch stands for as long as the latest check of its identity failed. The broker need not be listed.
	Mismatch Mismatch
}

// Outcome is how a probe ended.
type Outcome uint8

const (
	// Answered means that the broker replied.
	Answered Outcome = iota + 1
	// Waiting means that the probe is still out. A late reply is reported as
	// Answered in the round in which it arrives.
	Waiting
	// Failed means that a fresh connection was refused, broke, timed out or
	// did not speak Kafka.
	Failed
	// Rejected means that TLS or SASL fails on fresh connections to this
	// broker while another broker accepts them, or that its address leads to another
	// broker. It counts towards broker_unreachable, and is no evidence of a crash.
	Rejected
)

// Trouble is the collector's account of why it cannot see. The zero value
// means no trouble.
type Trouble struct {
	Cause Cause `json:"cause"`
	// Detail is one line for a person: what is wrong, and how to fix it.
	Detail string `json:"detail"`
}

// Cause is a kind of Trouble, fit for a label.
type Cause string

// The causes of blindness.
const (
	CauseStarting    Cause = "starting"
	CauseDNS         Cause = "dns"
	CauseUnreachable Cause = "unreachable"
	CauseTimeout     Cause = "timeout"
	CauseTLS         Cause = "tls"
	CauseSASL        Cause = "sasl"
	CauseProtocol    Cause = "protocol"
	CauseTooLarge    Cause = "too_large"
	CauseNoBrokers   Cause = "no_brokers"
	// CauseSettings is a cluster's settings, or a file that they name, being of no use.
	CauseSettings Cause = "settings"
	// CausePanic is a fault in rollcall itself, after which it pauses.
	CausePanic Cause = "panic"
)

// Causes lists every cause.
func Causes() []Cause {
	return []Cause{
		CauseStarting, CauseDNS, CauseUnreachable, CauseTimeout, CauseTLS,
		CauseSASL, CauseProtocol, CauseTooLarge, CauseNoBrokers, CauseSettings, CausePanic,
	}
}

// Evidence says whether one optional kind of evidence can be had. A timeout
// does not make evidence missing; a refusal or a lack of support does.
type Evidence struct {
	Kind      EvidenceKind `json:"kind"`
	Available bool         `json:"available"`
	// Permission names what would grant it. It is empty where the evidence is
	// available, and where the cluster does not offer it at all.
	Permission string `json:"permission,omitempty"`
}

// EvidenceKind is a kind of evidence beyond Metadata.
type EvidenceKind string

// The optional kinds of evidence.
const (
	EvidenceQuorum        EvidenceKind = "quorum"
	EvidenceReassignments EvidenceKind = "reassignments"
	EvidenceTopicConfigs  EvidenceKind = "topic_configs"
	EvidenceOffsets       EvidenceKind = "offsets"
	EvidenceLogDirs       EvidenceKind = "log_dirs"
	EvidenceGroups        EvidenceKind = "groups"
	EvidenceCanary        EvidenceKind = "canary"
)

// EvidenceKinds lists the kinds that the collector gathers: all but the canary, which is opt-in.
func EvidenceKinds() []EvidenceKind {
	return []EvidenceKind{EvidenceQuorum, EvidenceReassignments, EvidenceTopicConfigs, EvidenceOffsets, EvidenceLogDirs, EvidenceGroups}
}

// Quorum is what DescribeQuorum found.
type Quorum struct {
	// Leader is NoBroker when the call found none, or hung.
	Leader BrokerID
	// Voters are in order of id. Without a leader they are the last known while
	// the metadata log still moves, and otherwise empty.
	Voters []Voter
}

// A Voter is a member of the KRaft quorum.
type Voter struct {
	ID BrokerID
	// Quiet is how long it had not fetched, by the leader's clock. It is zero
	// for the leader, and for a voter that has never fetched from this leader
	// it is the time for which we have seen that to be so.
	Quiet time.Duration
}

// Configs holds topic settings by topic name.
type Configs struct {
	Topics map[string]TopicConfig
}

// TopicConfig is those of a topic's settings that bear on a restart.
type TopicConfig struct {
	// MinISR is as configured, before any cap.
	MinISR          int
	UncleanElection bool
	// Throttled is set when either list of throttled replicas is not empty.
	Throttled bool
	// Placement is nil for a topic without a Confluent placement constraint.
	Placement *Placement
}

// A Placement is a parsed confluent.placement.constraints. One that could not
// be parsed is empty, and so matches no assignment.
type Placement struct {
	Synchronous []RackCount
	Observers   []RackCount
}

// A RackCount asks for so many replicas in a rack, or anywhere if Rack is empty.
type RackCount struct {
	Rack  string
	Count int
}

// Reassignments is an answer to ListPartitionReassignments.
type Reassignments struct {
	Moves map[PartitionID]Move
}

// A Move is a reassignment in progress.
type Move struct {
	Adding   []BrokerID
	Removing []BrokerID
}

// Disks is one broker's log directories.
type Disks struct {
	Broker BrokerID
	Dirs   []LogDir
}

// A LogDir is a log directory. Its sizes describe the whole volume, and are
// zero where the broker does not give them.
type LogDir struct {
	Path        string `json:"path"`
	Offline     bool   `json:"offline"`
	TotalBytes  int64  `json:"total_bytes,omitempty"`
	UsableBytes int64  `json:"usable_bytes,omitempty"`
}

// A Lag is how far a replica outside its ISR is behind its leader. A replica
// that could not be measured has none. Where there are too many to measure,
// each sweep takes the same sample for as long as it stays outside the ISR.
type Lag struct {
	Partition PartitionID
	Broker    BrokerID
	Offsets   int64
}

// A Handover is a change of leader in a replicated partition whose ISR had
// shrunk to one.
type Handover struct {
	Partition PartitionID
	From, To  BrokerID
	// Committed is the last high watermark that From was seen to have.
	Committed int64
	// Inherited is where To's log ended when it took over.
	Inherited int64
}

// MSK is what Amazon's API says of the cluster.
type MSK struct {
	// State is the cluster's state as the API spells it, such as MAINTENANCE.
	State string `json:"state"`
	// Express is set when the brokers are Express brokers.
	Express bool `json:"express"`
	// Rebalancing is set while MSK may move partitions by itself.
	Rebalancing bool `json:"rebalancing"`
	// Operation is the type of the open operation, if there is one, such as
	// SECURITY_PATCHING.
	Operation string `json:"operation,omitempty"`
	// RestartsBrokers is set when that type is known to restart brokers.
	RestartsBrokers bool `json:"restarts_brokers"`
}

func (m *MSK) healing() bool    { return m != nil && m.State == "HEALING" }
func (m *MSK) restarting() bool { return m != nil && m.RestartsBrokers }

// A StuckWrite is a record that a leader has held for some seconds without
// committing it, though every broker in the ISR answers. A leader whose log has
// been offline for as long counts too, as does one that denies being the leader.
type StuckWrite struct {
	Partition PartitionID
	Leader    BrokerID
	// Age is how long it is known to have waited.
	Age time.Duration
}
