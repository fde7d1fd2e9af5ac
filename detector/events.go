package detector

import (
	"slices"
	"time"
)

// crashWindow is how close together two crashes must be to page.
const crashWindow = time.Hour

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
	// Forgiven are those of a broker's restarts, carried or not, that a declaration has covered.
	Forgiven map[BrokerID]int `json:"forgiven_restarts,omitempty"`
	// Noted are the declarations in force, as the open event's timeline has them.
	Noted []Declaration `json:"noted_declarations,omitempty"`
	// Silent are the brokers whose silence the open event is counting.
	Silent []BrokerID `json:"silent,omitempty"`
	// BlindFor is how much of the present blind spell has been watched.
	BlindFor time.Duration `json:"blind_for,omitempty"`
	// InTouchSince is since when no broker has been silent, and we have not been blind. Unlike
	// QuietSince it does not prolong the event, or pauses could string restarts together into a loop.
	InTouchSince time.Time `json:"in_touch_since,omitzero"`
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
func (s *events) apply(f *facts, changes []change) history {
	var h history
	for _, c := range changes {
		switch c.kind {
		case departed:
			s.open(f).noteDeparture(c.broker)
			s.Receipt.Departed = c.broker.ID
		case crashed:
			s.open(f).partOf(c.broker).Crashes++
			s.Crashes.note(c.broker.ID, f.now)
		case restartedInOrder, restartedOtherwise:
			s.open(f).partOf(c.broker).Restarts++
		case stayed:
			h.departureWithdrawn = true
			s.open(f).withdrawDeparture(c.broker)
		case lagCorrected:
		}
	}
	if f.visibility == full && !f.wholeness.isWhole() {
		s.QuietSince = time.Time{}
	}

	h.crashes = s.Crashes
	if !s.isEventful() && f.lasted(s.CarriedUntil, 0) && len(changes) == 0 {
		s.Carried, s.CarriedUntil = nil, time.Time{}
	}
	if s.isOpen() && !s.runOut(f.tick, f.observed.MSK) {
		h.restarts = make(map[BrokerID]int, len(s.Event.Brokers))
		for _, part := range s.Event.Brokers {
			if b := f.brokers.find(part.ID); b != nil && b.declared() {
				s.Forgiven = with(s.Forgiven, part.ID, max(part.Restarts-part.Crashes, 0)+s.Carried[part.ID])
			}
			h.restarts[part.ID] = s.restartsOf(part)
		}
	}
	return h
}

// restartsOf counts those that make a loop. No declaration covers a crash.
func (s *events) restartsOf(part EventBroker) int {
	return max(part.Restarts+s.Carried[part.ID]-s.Forgiven[part.ID], 0)
}

// record writes a step into the event. It returns a copy of the event, as either open or just ended.
func (s *events) record(f *facts, j *judgement, advised advisories, a *Assessment) (open, ended *Event) {
	s.Receipt.gather(f.tick, f.observed)
	if s.BlindFor += f.elapsed; f.visibility > blind {
		s.BlindFor = 0
	}
	// A process that has just started or woken is blind for a moment, and one that has never seen has nothing to report.
	lostSight := f.clusterID != "" && s.BlindFor >= f.config.blindAfter()
	silence := f.brokers.any((*brokerView).pastBlip)
	if !s.isOpen() && !lostSight && !silence && (j.verdict == Healthy || j.verdict == Unknown) {
		s.Receipt.drop(f.tick)
		return nil, nil
	}
	e := s.open(f)
	if a.Cluster != nil {
		e.noteBrokers(f)
		e.noteCluster(a.Cluster)
		e.noteVoters(f)
	}
	s.countSilence(f)
	if a.MSK.restarting() {
		e.Operation = a.MSK.Operation
	}
	for _, entry := range declarationEntries(f.tick, s.Noted, f.declarations) {
		e.add(entry)
	}
	s.Noted = slices.Clone(f.declarations)
	e.noteJudgement(j, advised, a)
	s.Receipt.give(f, e, j.verdict)

	if f.visibility == full {
		since(&s.QuietSince, f.wholeness.isWhole() && !j.anyLacks(remembered), f.now)
	}
	s.settle(f, silence || lostSight)
	if f.visibility == full && s.runOut(f.tick, a.MSK) && len(j.reasons) == 0 && !silence && !f.brokers.any((*brokerView).absent) {
		return nil, s.close(f.tick, f.now)
	}
	return e.snapshot(), nil
}

// pastBlip reports a silence that is worth an event. With a short poll interval, blindness would come first and hide it.
func (b *brokerView) pastBlip() bool {
	return b.silentFor(timing.crashSilence) || b.silent() && b.t.age(b.t.asked)+round*3/2 > b.t.config.blindAfter()
}

// countSilence goes on by the probes alone while blind.
func (s *events) countSilence(f *facts) {
	e := s.Event
	if f.visibility >= brokersOnly {
		silent := f.brokers.that((*brokerView).pastBlip)
		for _, b := range silent {
			if !slices.Contains(s.Silent, b.ID) {
				e.partOf(b).Silent += seconds(f.age(b.Probes.SilentSince) - f.elapsed)
			}
		}
		s.Silent = silent.ids()
	}
	s.Silent = slices.DeleteFunc(s.Silent, func(id BrokerID) bool {
		return slices.ContainsFunc(f.observed.Probes, func(p Probe) bool { return p.Broker == id && p.Outcome == Answered })
	})
	for i, part := range e.Brokers {
		if slices.Contains(s.Silent, part.ID) {
			e.Brokers[i].Silent += seconds(f.elapsed)
		}
	}
}

func (s *events) settle(f *facts, outOfTouch bool) {
	switch {
	case outOfTouch:
		s.InTouchSince, s.Event.Settled = f.now.Add(round), time.Time{}
		// Pauses that may yet add up to a page are one event, but a poor network must not keep one open for good.
		if !s.isEventful() && f.at.Sub(s.Event.Start) < failureWindow {
			s.QuietSince = time.Time{}
		}
	case f.visibility < full:
	case s.QuietSince.IsZero():
		s.Event.Settled = time.Time{}
	default:
		s.Event.Settled = f.wall(later(s.QuietSince, earliest(f.now, s.InTouchSince)))
	}
}

func (s *events) isOpen() bool { return s.Event != nil }

// isEventful leaves out an event that has been only silence or blindness.
func (s *events) isEventful() bool {
	return s.isOpen() && s.Event.Worst != Healthy && s.Event.Worst != Unknown
}

// open returns the open event, beginning one if need be: at the first silence or confirm time that led to it, or else now.
func (s *events) open(f *facts) *Event {
	if s.Event != nil {
		return s.Event
	}
	began := f.now
	if f.visibility == blind {
		began = began.Add(-s.BlindFor)
	}
	for _, b := range f.brokers.that((*brokerView).silent) {
		began = earliest(began, b.Probes.SilentSince)
	}
	for _, c := range f.judged.Confirming {
		if c.Running {
			began = earliest(began, f.now.Add(-c.Seen))
		}
	}
	start := f.wall(began)
	s.Event = &Event{ID: start.UTC().Format("20060102T150405Z"), ClusterID: f.clusterID, Start: start, Kind: EventDegradation, Worst: Healthy}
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
	if n := len(ended.Timeline); n > 0 && at.Before(t.now) {
		// It was cut short, perhaps while blind.
		ended.End = later(ended.End, ended.Timeline[n-1].At)
	}
	if t.config.memory() > t.config.Linger {
		for _, part := range ended.Brokers {
			if part.Left() {
				s.Carried, s.CarriedUntil = with(s.Carried, part.ID, s.restartsOf(part)), at.Add(t.config.memory())
			}
		}
	}
	s.Receipt.Rebalanced = nil
	*s = events{Crashes: s.Crashes, Receipt: s.Receipt, Carried: s.Carried, CarriedUntil: s.CarriedUntil}
	return ended
}
