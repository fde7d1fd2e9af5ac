package detector

import (
	"slices"
	"time"
)

// An Event runs from the first silence, departure or reason until the cluster has been
// whole for the linger.
type Event struct {
	// ID is its start in UTC, as in 20260314T031500Z.
	ID        string    `json:"id"`
	Kind      EventKind `json:"kind"`
	ClusterID string    `json:"cluster_id"`
	// Operation is the MSK operation that it was part of, if any.
	Operation string    `json:"operation,omitempty"`
	Start     time.Time `json:"start"`
	// IncidentStart is when it first became an incident, if it has.
	IncidentStart time.Time `json:"incident_start,omitzero"`
	// Settled is since when the cluster has been whole with nothing wrong.
	Settled time.Time `json:"settled,omitzero"`
	End     time.Time `json:"end,omitzero"`

	// Worst is the gravest verdict given. Unknown outranks only Healthy.
	Worst Verdict `json:"worst_verdict"`
	// Lead is the gravest of Reasons. It is empty if none has held.
	Lead Reason `json:"lead_reason,omitempty"`
	// Voters are the KRaft quorum's, as last known. VotersDown are the most that were down at one time: if it was lost, while it was.
	Voters     []BrokerID `json:"voters,omitempty"`
	VotersDown []BrokerID `json:"voters_down,omitempty"`
	// Brokers are those that left or fell silent. Those that left are in the order in which they first did.
	Brokers []EventBroker `json:"brokers"`
	// The worst harm at any one time, fragile partitions included.
	PeakUnderReplicated int `json:"peak_under_replicated_partitions"`
	PeakUnderMinISR     int `json:"peak_under_min_isr_partitions"`
	PeakOffline         int `json:"peak_offline_partitions"`
	// Felt covers the whole event, and so at least its brokers' restarts.
	Felt Felt `json:"felt,omitzero"`
	// GroupsRebalanced counts the consumer groups that were seen to rebalance.
	GroupsRebalanced int `json:"groups_rebalanced,omitempty"`
	// HarmedTopics holds the first MaxNamedTopics to be harmed.
	HarmedTopics []string   `json:"harmed_topics"`
	Reasons      []Reason   `json:"reasons"`
	Advisories   []Advisory `json:"advisories"`

	// Timeline keeps the first and the latest entries of a very long event.
	// Omitted counts those dropped from between them.
	Timeline []Entry `json:"timeline"`
	Omitted  int     `json:"omitted_entries,omitempty"`
}

// EventKind follows from what has happened in an event.
type EventKind string

// The kinds of event.
const (
	EventRestart        EventKind = "restart"
	EventRollingRestart EventKind = "rolling_restart"
	EventCrash          EventKind = "crash"
	EventDegradation    EventKind = "degradation"
	EventIncident       EventKind = "incident"
)

// EventKinds lists every kind.
func EventKinds() []EventKind {
	return []EventKind{EventRestart, EventRollingRestart, EventCrash, EventDegradation, EventIncident}
}

// An EventBroker is one broker's part in an event.
type EventBroker struct {
	ID   BrokerID `json:"id"`
	Rack string   `json:"rack,omitempty"`
	// Restarts counts the times that it went down, crashes included.
	Restarts   int     `json:"restarts"`
	Crashes    int     `json:"crashes"`
	Away       Seconds `json:"away_seconds"`
	CatchingUp Seconds `json:"catching_up_seconds"`
	// Silent is how long it was listed and did not answer, blips aside.
	Silent Seconds `json:"silent_seconds,omitempty"`
	// Felt is from when it left until it was whole again, or the next broker left.
	Felt Felt `json:"felt,omitzero"`
}

// Left reports whether the broker left, and was not only silent.
func (b EventBroker) Left() bool { return b.Silent == 0 || b.Restarts+b.Crashes > 0 || b.Away > 0 }

// Departed returns those of Brokers that have left.
func (e *Event) Departed() []EventBroker {
	return slices.DeleteFunc(slices.Clone(e.Brokers), func(part EventBroker) bool { return !part.Left() })
}

// An Entry is one line of a timeline. A change of verdict or reasons sets
// Verdict, a broker's change of state sets Broker and State, and a new
// advisory sets Advisory. A declaration's start, end or expiry sets Declaration.
type Entry struct {
	At          time.Time       `json:"at"`
	Verdict     Verdict         `json:"verdict,omitempty"`
	Broker      *BrokerID       `json:"broker,omitempty"`
	State       BrokerState     `json:"state,omitempty"`
	Advisory    Advisory        `json:"advisory,omitempty"`
	Declaration DeclarationKind `json:"declaration,omitempty"`
	Sentence    string          `json:"sentence"`
}

// maxEntries caps a timeline. A roll takes about eight entries a broker.
const maxEntries = 1000

// partOf returns a broker's part in the event, giving it one if need be.
func (e *Event) partOf(b *brokerView) *EventBroker {
	i := slices.IndexFunc(e.Brokers, func(part EventBroker) bool { return part.ID == b.ID })
	if i < 0 {
		i, e.Brokers = len(e.Brokers), append(e.Brokers, EventBroker{ID: b.ID, Rack: b.Rack})
	}
	return &e.Brokers[i]
}

// noteDeparture puts a broker that had only been silent after those that have left before it.
func (e *Event) noteDeparture(b *brokerView) {
	if part := *e.partOf(b); !part.Left() {
		e.Brokers = append(slices.DeleteFunc(e.Brokers, func(other EventBroker) bool { return other.ID == b.ID }), part)
	}
}

func (e *Event) withdrawDeparture(b *brokerView) {
	if part := e.partOf(b); part.Restarts == 0 {
		part.Away = 0
	}
	e.Brokers = slices.DeleteFunc(e.Brokers, func(part EventBroker) bool { return part.ID == b.ID && part.Restarts == 0 && part.Silent == 0 })
}

func (e *Event) noteBrokers(f *facts) {
	var entries []Entry
	opening, notBefore := len(e.Timeline) == 0, e.Start
	if !opening {
		notBefore = e.Timeline[len(e.Timeline)-1].At
	}
	for _, b := range f.brokers {
		was, length := b.was.state, seconds(f.elapsed)
		if b.State == was {
			length += seconds(f.unwatched)
		}
		if b.absent() && (was == StateLeaving || was == StateAway) {
			e.partOf(b).Away += length
		} else if b.absent() && was == StateCatchingUp {
			e.partOf(b).CatchingUp += length
		}
		if b.State != was && was != "" || b.State != StateUp && (opening || was == "") {
			at := earliest(f.at, later(f.wall(b.stateBegan()), notBefore))
			entries = append(entries, Entry{At: at, Broker: new(b.ID), State: b.State, Sentence: sentence(b.String()+" "+b.State.phrase(), "")})
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.At.Compare(b.At) })
	for _, entry := range entries {
		e.add(entry)
	}
}

func (e *Event) noteJudgement(j *judgement, advised advisories, a *Assessment) {
	gravity := []Verdict{Healthy, Unknown, Maintenance, Degraded, Incident}
	if slices.Index(gravity, j.verdict) > slices.Index(gravity, e.Worst) {
		e.Worst = j.verdict
	}
	if j.reasonsChanged || len(e.Reasons) == 0 && len(j.reasons) > 0 {
		// The news is the gravest reason that has just begun, or else the summary.
		news := a.Summary
		if i := slices.IndexFunc(j.begun, func(f Finding) bool { return !j.verdictChanged || f.Reason.Verdict() == j.verdict }); i >= 0 {
			news = j.begun[i].Sentence
		}
		e.add(Entry{At: a.At, Verdict: j.verdict, Sentence: news})
	}
	for _, finding := range j.reasons {
		e.Reasons = including(e.Reasons, finding.Reason)
	}
	for _, advice := range advised.begun {
		e.add(Entry{At: a.At, Advisory: advice.Advisory, Sentence: advice.Sentence})
	}
	for _, advice := range advised.all {
		e.Advisories = including(e.Advisories, advice.Advisory)
	}
	e.Kind, e.Lead = e.kind(), gravest(e.Reasons)
	// It goes by the timeline, since an event that an earlier release began has no IncidentStart.
	if e.Worst == Incident && e.IncidentStart.IsZero() {
		if i := slices.IndexFunc(e.Timeline, func(entry Entry) bool { return entry.Verdict == Incident }); i >= 0 {
			e.IncidentStart = e.Timeline[i].At
		}
	}
}

func gravest(reasons []Reason) Reason {
	if len(reasons) == 0 {
		return ""
	}
	return slices.MinFunc(reasons, func(a, b Reason) int { return a.rank() - b.rank() })
}

func (s BrokerState) phrase() string {
	return map[BrokerState]string{
		StateUp:         "is up and in sync",
		StateSilent:     "does not answer",
		StateLeaving:    "has left its ISRs",
		StateAway:       "is away",
		StateCatchingUp: "is back and catching up",
		StateLagging:    "is lagging",
	}[s]
}

// noteVoters blames a lost quorum on no voter that was restarted before or after.
func (e *Event) noteVoters(f *facts) {
	if len(f.voters.All) > 0 {
		e.Voters = f.voters.All
	}
	lost, wasLost := f.controller.quorumLost, slices.Contains(e.Reasons, NoController)
	if lost && !wasLost || lost == wasLost && len(f.voters.Down) >= len(e.VotersDown) {
		e.VotersDown = f.voters.Down
	}
}

func (e *Event) noteCluster(c *Cluster) {
	e.PeakUnderReplicated = max(e.PeakUnderReplicated, c.UnderReplicated)
	e.PeakUnderMinISR = max(e.PeakUnderMinISR, c.UnderMinISR)
	e.PeakOffline = max(e.PeakOffline, c.Offline)
	for _, h := range c.Harmed {
		e.HarmedTopics = withTopic(e.HarmedTopics, h.Topic)
	}
}

func (e *Event) kind() EventKind {
	switch departed := len(e.Departed()); {
	case e.Worst == Incident:
		return EventIncident
	case slices.Contains(e.Reasons, BrokerCrashed):
		return EventCrash
	case departed > 1:
		return EventRollingRestart
	case departed == 1 && slices.Contains(e.Reasons, BrokerRestarting):
		return EventRestart
	default:
		return EventDegradation
	}
}

// add only ever appends or reallocates, so that snapshots can share the timeline.
func (e *Event) add(entry Entry) {
	if len(e.Timeline) >= maxEntries {
		const kept, dropped = maxEntries / 2, maxEntries / 10
		e.Timeline = slices.Concat(e.Timeline[:kept], e.Timeline[kept+dropped:])
		e.Omitted += dropped
	}
	e.Timeline = append(e.Timeline, entry)
}

// snapshot returns a copy that later steps leave alone. Brokers is the one
// list whose elements are ever changed.
func (e *Event) snapshot() *Event {
	c := *e
	c.Brokers = orEmpty(slices.Clone(e.Brokers))
	c.HarmedTopics, c.Timeline = orEmpty(slices.Clip(e.HarmedTopics)), orEmpty(slices.Clip(e.Timeline))
	c.Reasons, c.Advisories = orEmpty(slices.Clip(e.Reasons)), orEmpty(slices.Clip(e.Advisories))
	return &c
}

func including[T comparable](set []T, item T) []T {
	if slices.Contains(set, item) {
		return set
	}
	return append(set, item)
}
