package detector

import (
	"slices"
	"time"
)

// An Event runs from the first departure or reason until the cluster has been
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

	// Worst is the gravest verdict given, Unknown aside.
	Worst Verdict `json:"worst_verdict"`
	// Lead is the gravest of Reasons. It is empty if none has held.
	Lead Reason `json:"lead_reason,omitempty"`
	// Voters are the KRaft quorum's, as last known. VotersDown have been down at some time in the event.
	Voters     []BrokerID `json:"voters,omitempty"`
	VotersDown []BrokerID `json:"voters_down,omitempty"`
	// Brokers are those that left, in the order in which they first did.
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
	// Felt is from when it left until it was whole again, or the next broker left.
	Felt Felt `json:"felt,omitzero"`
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

const (
	// maxEntries caps a timeline. A roll takes about eight entries a broker.
	maxEntries = 1000
	// crashWindow is how close together two crashes must be to page.
	crashWindow = time.Hour
)

// events opens, writes up and closes the event.
type events struct {
	Event *Event `json:"event,omitempty"`
	// QuietSince is since when the open event has had nothing wrong.
	QuietSince time.Time `json:"settled,omitzero"`
	Crashes    crashes   `json:"crashes,omitzero"`
	Receipt    receipt   `json:"receipt,omitzero"`
	// Carried are the restarts of events that ended before they were due to be forgotten, at CarriedUntil.
	Carried      map[BrokerID]int `json:"carried_restarts,omitempty"`
	CarriedUntil time.Time        `json:"carried_until,omitzero"`
}

// crashes remembers the latest crash, and the latest that followed another.
type crashes struct {
	Last       time.Time  `json:"last,omitzero"`
	LastBroker BrokerID   `json:"last_broker"`
	Repeated   time.Time  `json:"repeated,omitzero"`
	Brokers    []BrokerID `json:"brokers,omitempty"`
}

func (c *crashes) note(id BrokerID, now time.Time) {
	if !c.Last.IsZero() && now.Sub(c.Last) <= crashWindow {
		c.Repeated, c.Brokers = now, withID(nil, c.LastBroker, id)
	}
	c.Last, c.LastBroker = now, id
}

// history is what the reasons need of the past.
type history struct {
	crashes crashes
	// restarts are those of the open event, until it has run out.
	restarts map[BrokerID]int
	// departureWithdrawn means that what was taken for a restart has turned out to be none.
	departureWithdrawn bool
}

// apply comes before judging, so that this step's restarts and crashes count.
func (s *events) apply(t *tick, changes []change, whole wholeness, msk *MSK) history {
	var h history
	for _, c := range changes {
		switch c.kind {
		case departed:
			s.Receipt.Departed = s.open(t).partOf(c.broker).ID
		case crashed:
			s.open(t).partOf(c.broker).Crashes++
			s.Crashes.note(c.broker.ID, t.now)
		case restartedInOrder, restartedOtherwise:
			s.open(t).partOf(c.broker).Restarts++
		case stayed:
			h.departureWithdrawn = true
			e := s.open(t)
			e.Brokers = slices.DeleteFunc(e.Brokers, func(part EventBroker) bool { return part.ID == c.broker.ID && part.Restarts == 0 })
		case lagCorrected:
		}
	}
	if t.visibility == full && !whole.isWhole() {
		s.QuietSince = time.Time{}
	}

	h.crashes = s.Crashes
	if !s.isOpen() && t.lasted(s.CarriedUntil, 0) {
		s.Carried, s.CarriedUntil = nil, time.Time{}
	}
	if s.isOpen() && !s.runOut(t, msk) {
		h.restarts = make(map[BrokerID]int, len(s.Event.Brokers))
		for _, part := range s.Event.Brokers {
			h.restarts[part.ID] = part.Restarts + s.Carried[part.ID]
		}
	}
	return h
}

// record writes a step into the event. It returns a copy of the event, as either open or just ended.
func (s *events) record(f *facts, j *judgement, advised advisories, a *Assessment) (open, ended *Event) {
	s.Receipt.gather(f.tick, f.observed)
	if !s.isOpen() && (j.verdict == Healthy || j.verdict == Unknown) {
		s.Receipt.drop(f.tick)
		return nil, nil
	}
	e := s.open(f.tick)
	if a.Cluster != nil {
		e.noteBrokers(f)
		e.notePeaks(a.Cluster)
	}
	if a.MSK.restarting() {
		e.Operation = a.MSK.Operation
	}
	e.noteJudgement(j, advised, a)
	s.Receipt.give(f, e, j.verdict)

	if f.visibility == full {
		since(&s.QuietSince, f.wholeness.isWhole() && !j.anyLacks(remembered), f.now)
		e.Settled = f.wall(s.QuietSince)
		if s.runOut(f.tick, a.MSK) && len(j.reasons) == 0 && !f.brokers.any((*brokerView).absent) {
			return nil, s.close(f.tick, f.now)
		}
	}
	return e.snapshot(), nil
}

func (s *events) isOpen() bool { return s.Event != nil }

// open returns the open event, beginning one if need be.
func (s *events) open(t *tick) *Event {
	if s.Event == nil {
		s.Event = &Event{ID: t.at.UTC().Format("20060102T150405Z"), ClusterID: t.clusterID, Start: t.at, Kind: EventDegradation, Worst: Healthy}
	}
	return s.Event
}

// runOut reports whether the open event has been quiet for the linger.
// MSK pauses between brokers, so its operation keeps the event open.
func (s *events) runOut(t *tick, msk *MSK) bool {
	return t.lasted(s.QuietSince, t.config.Linger) && !msk.restarting()
}

func (s *events) close(t *tick, at time.Time) *Event {
	ended := s.Event.snapshot()
	ended.End = later(t.wall(at), ended.Start)
	if t.config.memory() > t.config.Linger {
		for _, part := range ended.Brokers {
			s.Carried, s.CarriedUntil = with(s.Carried, part.ID, s.Carried[part.ID]+part.Restarts), at.Add(t.config.memory())
		}
	}
	s.Event, s.QuietSince, s.Receipt.Rebalanced = nil, time.Time{}, nil
	return ended
}

// partOf returns a broker's part in the event, giving it one if need be.
func (e *Event) partOf(b *brokerView) *EventBroker {
	i := slices.IndexFunc(e.Brokers, func(part EventBroker) bool { return part.ID == b.ID })
	if i < 0 {
		i, e.Brokers = len(e.Brokers), append(e.Brokers, EventBroker{ID: b.ID, Rack: b.Rack})
	}
	return &e.Brokers[i]
}

func (e *Event) noteBrokers(f *facts) {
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
		if b.State != was && (was != "" || b.State != StateUp) {
			e.add(Entry{At: f.at, Broker: new(b.ID), State: b.State, Sentence: sentence(b.String()+" "+b.State.phrase(), "")})
		}
	}
}

func (e *Event) noteJudgement(j *judgement, advised advisories, a *Assessment) {
	if j.verdict != Unknown && slices.Index(Verdicts(), j.verdict) > slices.Index(Verdicts(), e.Worst) {
		e.Worst = j.verdict
	}
	if j.reasonsChanged || len(e.Reasons) == 0 {
		// The news is the gravest reason that has just begun, or else the summary.
		news := a.Summary
		if i := slices.IndexFunc(j.begun, func(f Finding) bool { return !j.verdictChanged || f.Reason.Verdict() == j.verdict }); i >= 0 {
			news = j.begun[i].Sentence
		}
		e.add(Entry{At: a.At, Verdict: j.verdict, Sentence: news})
	}
	for _, f := range j.reasons {
		e.Reasons = including(e.Reasons, f.Reason)
	}
	for _, advice := range advised.begun {
		e.add(Entry{At: a.At, Advisory: advice.Advisory, Sentence: advice.Sentence})
	}
	for _, advice := range advised.all {
		e.Advisories = including(e.Advisories, advice.Advisory)
	}
	e.Kind = e.kind()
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

func (e *Event) notePeaks(c *Cluster) {
	e.PeakUnderReplicated = max(e.PeakUnderReplicated, c.UnderReplicated)
	e.PeakUnderMinISR = max(e.PeakUnderMinISR, c.UnderMinISR)
	e.PeakOffline = max(e.PeakOffline, c.Offline)
	for _, h := range c.Harmed {
		e.HarmedTopics = withTopic(e.HarmedTopics, h.Topic)
	}
}

func (e *Event) kind() EventKind {
	switch {
	case e.Worst == Incident:
		return EventIncident
	case slices.Contains(e.Reasons, BrokerCrashed):
		return EventCrash
	case len(e.Brokers) > 1:
		return EventRollingRestart
	case len(e.Brokers) == 1 && slices.Contains(e.Reasons, BrokerRestarting):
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
