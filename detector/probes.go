package detector

import "time"

// probeHistory is what the probes have said of one broker since the last gap.
type probeHistory struct {
	// SilentSince is when the first unanswered probe was sent, but no earlier
	// than Relisted: a returning broker is listed before its port opens.
	SilentSince time.Time `json:"silent_since,omitzero"`
	Relisted    time.Time `json:"relisted,omitzero"`
	// AnswersSince is the first step of its present run of answers.
	AnswersSince time.Time `json:"heard_since,omitzero"`
	// Stopped is the latest step at which it was more than slow.
	Stopped time.Time `json:"stopped,omitzero"`

	// Watched means that we would have seen it crash, so that a departure
	// without that evidence is orderly.
	Watched bool `json:"watched,omitempty"`
	// LostWithAll means that it has not answered since we were last blind.
	// Its silence began unseen, so it proves no crash.
	LostWithAll bool `json:"lost_with_all,omitempty"`
	// Returning means that it has not answered since it was listed again after an absence.
	Returning bool `json:"returning,omitempty"`
	// Suspect means that it was silent for timing.crashSilence while in service.
	// That is a crash if the cluster goes on to drop it.
	Suspect bool `json:"suspect,omitempty"`
	// Reprieved means that a suspect answers again, but so lately that the
	// Metadata which shows it in its place may be a moment behind.
	Reprieved bool `json:"reprieved,omitempty"`

	// Offset is the latest metadata offset that it gave. StaleSince is since
	// when it has served a stopped or different view.
	Offset     int64     `json:"offset,omitempty"`
	StaleSince time.Time `json:"stale_since,omitzero"`
}

func (h *probeHistory) note(t *tick, p Probe) {
	answered := p.Outcome == Answered
	since(&h.AnswersSince, answered, t.now)
	since(&h.SilentSince, !answered, later(t.now.Add(-p.Age), later(h.Relisted, t.resumed)))
	if p.Outcome == Failed || t.lasted(h.SilentSince, timing.crashSilence) {
		h.Stopped = t.now
	}
	h.LostWithAll, h.Returning = h.LostWithAll && !answered, h.Returning && !answered
	h.Watched = h.Watched && p.Outcome != Rejected
}

// compareView notes whether a broker serves a stopped or different view. When
// every view has stopped, the fault is the quorum's.
func (h *probeHistory) compareView(b *brokerView, newest int64, c controllerView) {
	if b.probe.Outcome == Waiting {
		return
	}
	// Once it is behind it stays so until it moves, even in a round in which no other broker answers.
	behind := b.offset() < newest || !h.StaleSince.IsZero()
	stopped := b.offset() > 0 && b.offset() == h.Offset && behind && !c.quorumLost
	since(&h.StaleSince, b.answers() && (stopped || b.probe.Dissents), b.t.now)
	if b.answers() {
		h.Offset = b.offset()
	}
}

// gatherEvidence notes what will decide how a broker's next departure is
// judged. It runs after the transition, which must see the earlier evidence.
func (h *probeHistory) gatherEvidence(b *brokerView, c controllerView) {
	switch asked := b.t.asked; {
	case !b.Listed:
	case b.answers():
		h.Watched = h.Watched || !asked.Before(b.t.resumed)
		h.Reprieved = (h.Reprieved || h.Suspect) && asked.Sub(h.AnswersSince) < timing.crashSilence
		h.Suspect = h.Suspect && asked.Before(h.AnswersSince)
	case b.probe.Outcome != Rejected && !h.LostWithAll && !b.gone():
		// Stopping in order, a KRaft broker is unlisted as its port closes. With
		// ZooKeeper it stays listed while it flushes, and only its ISRs tell.
		inService := b.counts.Shared > 0 || c.kraft
		h.Suspect = h.Suspect || !c.quorumLost && inService && b.silenceInView() >= timing.crashSilence
	}
}

// afterGap starts anew, but a short pause of ours gives a broker that was out of touch no new budget.
func (h *probeHistory) afterGap(t *tick) probeHistory {
	kept := probeHistory{LostWithAll: h.LostWithAll, Returning: h.Returning}
	if h.LostWithAll || t.unwatched >= timing.outOfTouch {
		return kept
	}
	if t.lasted(h.SilentSince, t.unwatched+timing.crashSilence) {
		kept.SilentSince = h.SilentSince
	}
	if !h.StaleSince.IsZero() {
		kept.StaleSince, kept.Offset = h.StaleSince, h.Offset
	}
	return kept
}

// liveness is what one round's probes say of the brokers together.
type liveness struct {
	anyAnswers, anySlow bool
	// logMoved means that some broker's metadata offset has changed.
	logMoved bool
	// idle means that no broker's leaderships or ISRs have.
	idle bool
}

func (v brokerViews) liveness() liveness {
	l := liveness{idle: true}
	for _, b := range v {
		l.anyAnswers = l.anyAnswers || b.answers()
		l.anySlow = l.anySlow || b.probe.Outcome == Waiting && !b.stopped()
		l.logMoved = l.logMoved || b.offset() > 0 && b.Probes.Offset > 0 && b.offset() != b.Probes.Offset
		l.idle = l.idle && b.counts.replicaCounts == b.was.counts
	}
	return l
}

func (b *brokerView) answers() bool { return b.probe.Outcome == Answered }

// probed is false for a broker whose address the collector does not know.
func (b *brokerView) probed() bool { return b.probe.Outcome != 0 }

// offset is 0 unless it answered, on KRaft.
func (b *brokerView) offset() int64 {
	if !b.answers() {
		return 0
	}
	return b.probe.MetadataOffset
}

// silentFor reports whether a listed broker that is not leaving has not answered for so long.
func (b *brokerView) silentFor(length time.Duration) bool {
	return b.Listed && !b.gone() && b.t.lasted(b.Probes.SilentSince, length)
}

// silent overlooks a single round, in which a port and Metadata often disagree.
func (b *brokerView) silent() bool { return b.silentFor(round) }

// unanswering is silent, without the round of grace for a connection that has failed.
func (b *brokerView) unanswering() bool { return b.silent() || b.silentFor(0) && b.stopped() }

// stopped means more than one slow answer.
func (b *brokerView) stopped() bool {
	return b.probe.Outcome == Failed || b.t.lasted(b.Probes.SilentSince, timing.crashSilence)
}

// cutOff overlooks a view that is merely a moment behind.
func (b *brokerView) cutOff() bool { return b.t.lasted(b.Probes.StaleSince, timing.logStall) }

// mismatched overlooks the last address of a broker that is away: another may have been given it.
func (b *brokerView) mismatched() bool {
	return b.probe.Mismatch == OtherQuorum || b.probe.Mismatch == OtherBroker && b.Listed && !b.gone()
}

// silenceInView is how long it had been silent when the Metadata was asked for.
func (b *brokerView) silenceInView() time.Duration {
	if b.Probes.SilentSince.IsZero() {
		return 0
	}
	return b.t.asked.Sub(b.Probes.SilentSince)
}
