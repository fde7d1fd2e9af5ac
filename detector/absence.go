package detector

import "time"

// An absence opens when a broker is drained, is away or has crashed, and closes
// once it has been whole for the confirm time. Only closing resets its budgets.
//
//	          drained            unlisted
//	present ──────────> leaving ──────────> away
//	   ^                   │                  │ listed
//	   │ whole for the     v in an ISR again  v
//	   └─ confirm time ─ back <───────────────┘
//
// A broker may skip leaving, and may leave again from back.
type absence struct {
	Crashed bool `json:"crashed,omitempty"`
	// Unseen means that we cannot vouch for how it left.
	Unseen bool `json:"unseen,omitempty"`
	// TooSoon means that it left in order while another absence was unfinished,
	// and NoMargin that a partition has since lacked both and had no replica to spare.
	TooSoon  bool `json:"too_soon,omitempty"`
	NoMargin bool `json:"no_margin,omitempty"`

	// Away is its present time leaving or away; nil once it is back.
	Away *timeAway `json:"spell,omitempty"`
	// Earlier adds up its earlier times away, and BeforeCrash those of them
	// that the crash budget does not count.
	Earlier     time.Duration `json:"away,omitempty"`
	BeforeCrash time.Duration `json:"away_before_crash,omitempty"`
}

type timeAway struct {
	Start time.Time `json:"start"`
	// Unlisted is zero while it is only leaving.
	Unlisted time.Time `json:"unlisted,omitzero"`
	// Stopped means that it has stopped answering at some time, or may have.
	Stopped bool `json:"stopped,omitempty"`
	Crashed bool `json:"crashed,omitempty"`
	// Restarted means that it has answered since it stopped.
	Restarted bool `json:"restarted,omitempty"`
	// AfterSilence means that a suspect answered again and was found drained. If it now
	// stops, the silence was our own trouble. If it stays, it is back from a crash.
	AfterSilence bool `json:"after_silence,omitempty"`
}

// A change is a turn in a broker's absence, for the event, the judge and the totals.
type change struct {
	kind   changeKind
	broker *brokerView
	// lagged is, for lagCorrected, how much longer it had been lagging than it seemed. It can be negative.
	lagged time.Duration
}

type changeKind uint8

const (
	departed changeKind = iota
	crashed
	// restartedInOrder and restartedOtherwise: it has really stopped since it departed.
	restartedInOrder
	restartedOtherwise
	// stayed takes back a departure that no stop followed.
	stayed
	lagCorrected
)

// A transition takes one broker's absence a step on, and collects the changes.
type transition struct {
	*brokerView
	changes []change
}

// followAbsence is the one transition function.
func followAbsence(view *brokerView, msk *MSK, writesStuck bool) []change {
	b, t := &transition{brokerView: view}, view.t
	switch {
	case b.gone():
	case b.Probes.Suspect && b.Listed && b.answers() && b.drained():
		b.depart(Orderly)
		b.Absence.Away.AfterSilence = true
	case b.Probes.Suspect && b.dropped(), b.Probes.Reprieved && b.deposed() && b.counts.Shared > 0:
		b.depart(Crash)
	case !b.Listed:
		b.depart(b.mannerOfLeaving())
	case writesStuck && b.was.counts.SharedLed == 0 && b.answers():
		// If it has left its ISRs, its leaders tired of waiting for it.
	case b.drained():
		b.depart(Orderly)
	}

	if b.gone() {
		away := b.Absence.Away
		b.noteAway(away, msk)
		switch {
		case !b.Listed:
		case away.Crashed && (b.Probes.Suspect || away.AfterSilence), !away.Unlisted.IsZero(), away.Stopped && b.answers():
			b.countRestart()
			b.comeBack()
		case b.rejoined() && (away.Stopped || away.Crashed):
			b.comeBack()
		case b.rejoined(), b.answers() && t.lasted(away.Start, t.config.UnreachableBudget):
			b.fallBehind()
		}
		b.Probes.Suspect, b.Probes.Reprieved = false, false
	}

	since(&b.WholeSince, b.Listed && !b.gone() && b.counts.Missing == 0, t.now)
	// Even with no confirm time it stays open for a step, or a crash could go unreported.
	if t.lasted(b.WholeSince, max(t.config.Confirm, time.Nanosecond)) {
		b.Absence, b.CatchUp = nil, nil
	}
	if b.Listed && b.answers() && !b.gone() {
		b.Counted = false
	}
	return b.changes
}

func (b *transition) note(kind changeKind) {
	b.changes = append(b.changes, change{kind: kind, broker: b.brokerView})
}

func (b *transition) correctLag(by time.Duration) {
	b.changes = append(b.changes, change{kind: lagCorrected, broker: b.brokerView, lagged: by})
}

func (b *transition) depart(how Departure) {
	if b.Absence == nil {
		b.Absence = &absence{}
		if b.CatchUp != nil && how == Orderly {
			// What looked like lag was the first half of a drain.
			b.correctLag(-min(b.CatchUp.Spent+b.t.elapsed, b.t.config.PollInterval))
		}
	}
	b.WholeSince = time.Time{}
	b.Absence.Away = &timeAway{Start: b.t.now, Stopped: how == Unseen}
	b.Absence.Unseen = b.Absence.Unseen || how == Unseen
	b.note(departed)
	if how == Crash {
		b.markCrash()
	}
}

// noteAway gathers what happens while a broker is leaving or away.
func (b *transition) noteAway(away *timeAway, msk *MSK) {
	away.Restarted = away.Restarted || away.Stopped && b.answers()
	away.Stopped = away.Stopped || b.stopped() || !b.Listed && !b.probed()
	if !b.Listed && away.Unlisted.IsZero() {
		away.Unlisted = b.t.now
	}
	// A broker that the cluster has expelled goes on answering.
	expelled := !away.Stopped && b.answers() && b.t.lasted(away.Unlisted, timing.crashSilence+b.probe.Age)
	neverLeft := away.AfterSilence && !away.Stopped && away.Unlisted.IsZero() && (b.rejoined() || b.t.lasted(away.Start, 2*timing.crashSilence))
	if !away.Crashed && (expelled || neverLeft || msk.healing()) {
		b.markCrash()
	}
	if away.Stopped || away.Crashed {
		b.countRestart()
	}
}

func (b *transition) markCrash() {
	a := b.Absence
	if !a.Crashed {
		a.BeforeCrash = a.Earlier
	}
	a.Crashed, a.Away.Crashed = true, true
	b.note(crashed)
}

func (b *transition) countRestart() {
	switch {
	case b.Counted:
	case b.Absence.Away.Crashed || b.Absence.Unseen:
		b.note(restartedOtherwise)
	default:
		b.note(restartedInOrder)
	}
	b.Counted = true
}

func (b *transition) comeBack() {
	if !b.Absence.Away.Crashed && !b.Probes.SilentSince.IsZero() {
		// Its silence so far was its restart, even if we never saw it unlisted.
		b.Probes.SilentSince = b.t.now
	}
	b.Counted = b.Counted && !b.Absence.Away.Restarted
	b.Absence.Earlier, b.Absence.Away = b.awayInAll(), nil
	if b.CatchUp != nil {
		b.CatchUp.startOver(b.counts.Missing)
	}
}

// fallBehind corrects a drain that no stop followed: the broker is lagging,
// and has been since it seemed to leave.
func (b *transition) fallBehind() {
	length := b.t.age(b.Absence.Away.Start)
	b.Absence.Away = nil
	if b.CatchUp == nil {
		b.CatchUp = &catchUp{}
	}
	b.CatchUp.startOver(b.counts.Missing)
	b.CatchUp.Spent += length
	b.CatchUp.Stalled += length
	if b.Absence.Earlier == 0 && !b.Absence.Crashed {
		b.Absence = nil
		b.correctLag(length)
		b.note(stayed)
	}
}

// markTooSoon marks the orderly departures of this step that should have waited for another.
func markTooSoon(t *tick, brokers brokerViews) {
	for _, b := range brokers {
		if b.gone() && b.Absence.Away.Start.Equal(t.now) && b.departure() == Orderly {
			b.Absence.TooSoon = brokers.any(func(other *brokerView) bool {
				return other.unfinished() && !b.together(other) && t.rackDeclaredUntil(brokerViews{b, other}).IsZero()
			})
		}
		if b.absent() {
			b.Absence.NoMargin = b.Absence.TooSoon && (b.Absence.NoMargin || b.counts.inOverlap > 0)
		}
	}
}

// dropped reports whether the cluster has given up on a broker. One that is
// killed and started at once is unlisted for under a second, and leaves only
// traces: it leads nothing, or has yet to rejoin some ISRs.
func (b *brokerView) dropped() bool {
	rejoining := b.answers() && b.counts.certainlyMissing() > b.was.counts.Missing
	return !b.Listed || b.deposed() || b.leftEveryISR() || b.resigned() || rejoining
}

func (b *brokerView) rejoined() bool {
	return b.counts.Shared > 0 || b.counts.Missing+b.counts.Leaderless == 0
}

// deposed means that it has lost every leadership that another could take.
func (b *brokerView) deposed() bool {
	now, was := b.counts, b.was.counts
	return was.SharedLed > 0 && now.Led < was.Led && now.SharedLed == 0
}

// leftEveryISR tells leaving from being left alone, which also ends all sharing.
func (b *brokerView) leftEveryISR() bool {
	now, was := b.counts, b.was.counts
	return was.Shared > 0 && now.Shared == 0 && now.Missing > was.Missing
}

// resigned is how a broker that shares no ISR drains: it leaves what it led without a leader.
func (b *brokerView) resigned() bool {
	now, was := b.counts, b.was.counts
	return was.Shared+now.Shared == 0 && was.Led > 0 && now.Led == 0 && now.Leaderless > was.Leaderless
}

// drained reports whether a listed broker has begun a controlled shutdown. One
// that loses its last ISRs after lagging for polls on end has not, unless it stops.
func (b *brokerView) drained() bool {
	piecemeal := b.Absence == nil && b.CatchUp != nil && b.CatchUp.Spent > b.t.config.PollInterval+round
	return b.Probes.Watched && (b.leftEveryISR() || b.resigned()) && (!piecemeal || !b.answers())
}

// mannerOfLeaving judges a broker that is unlisted without being a suspect.
func (b *brokerView) mannerOfLeaving() Departure {
	// A long silence with no Metadata in it could have hidden a crash.
	noMetadata := b.was.counts.Shared > 0 && b.silenceInView() >= 2*timing.crashSilence
	if !b.Probes.Watched || noMetadata {
		return Unseen
	}
	return Orderly
}

// awayInAll covers every time away in the absence of a broker that is gone.
func (b *brokerView) awayInAll() time.Duration {
	return b.Absence.Earlier + b.t.age(b.Absence.Away.Start)
}

// overdueAt is when a broker that is leaving or away runs out of budget. It is
// zero for any other.
func (b *brokerView) overdueAt() time.Time {
	if !b.gone() {
		return time.Time{}
	}
	a := b.Absence
	left := b.t.config.RestartBudget - a.Earlier
	if a.Crashed {
		afterCrash := b.t.config.CrashBudget - (a.Earlier - a.BeforeCrash)
		if a.BeforeCrash == 0 || afterCrash < left {
			left = afterCrash
		}
	}
	return later(a.Away.Start.Add(left), b.declaredUntil())
}
