package detector

import (
	"slices"
	"time"
)

// A blockerRule is one row of the table of blockers. Its function says why
// suppression has ended, and is empty while the blocker does not hold.
type blockerRule struct {
	blocker Blocker
	explain func(*facts) string
}

var blockerRules = []blockerRule{
	{SuppressLimit, func(f *facts) string {
		if !f.pastSuppressLimit() {
			return ""
		}
		return "the cluster has not been whole for " + span(f.age(f.wholeness.LastWhole))
	}},
	{BrokerSilent, func(f *facts) string {
		silent := f.brokers.that(func(b *brokerView) bool {
			return b.silentFor(timing.outOfTouch) || f.lasted(b.Probes.StaleSince, timing.outOfTouch)
		})
		if len(silent) == 0 {
			return ""
		}
		return silent.have() + " been out of touch for over " + span(timing.outOfTouch)
	}},
	{WritesStuck, func(f *facts) string {
		stuck := f.writes.stuck
		if stuck == nil || !stuck.Proven {
			return ""
		}
		return "acks=all writes to " + f.brokers.named(stuck.Leaders).String() + " have been stuck for " + span(f.age(stuck.Since))
	}},
	// A leader holds writes for replicaLagTime before it drops a follower, so this harm is older than it looks.
	{LagWithoutSpare, func(f *facts) string {
		if len(f.writes.harm.lagging) == 0 {
			return ""
		}
		return f.brokers.named(f.writes.harm.lagging).have() + " fallen out of ISRs that had no replica to spare"
	}},
	{WritesDelayed, func(f *facts) string {
		if f.writes.delayed < timing.writesDelayed {
			return ""
		}
		return "one fault after another has held up writes for " + span(f.writes.delayed)
	}},
	{ClientsWaiting, func(f *facts) string {
		w := f.clients.longestWait(func(wait) bool { return true })
		if w.length() < timing.writesDelayed {
			return ""
		}
		return w.What + " at " + f.brokers.named(w.Brokers).String() + " for " + span(w.length())
	}},
	{SwitchedOff, func(f *facts) string {
		until := f.suppressOffUntil()
		if until.IsZero() {
			return ""
		}
		return "it is switched off until " + f.clock(until)
	}},
}

func (f *facts) pastSuppressLimit() bool {
	return f.wholeness.unwholeFor(f.tick, f.config.SuppressLimit)
}

// suppression decides whether restart noise may be held back. Every doubt resolves towards no.
type suppression struct {
	LingerUntil time.Time `json:"linger_until,omitzero"`
}

// A decision has the fields of an Assessment that share its names.
type decision struct {
	suppress, veto bool
	lingerUntil    time.Time
	blockers       []Blocker
	// note follows the summary where a blocker has ended suppression.
	note string
}

func (s *suppression) decide(f *facts, j *judgement) decision {
	var d decision
	var why []string
	for _, r := range blockerRules {
		if text := r.explain(f); text != "" && (f.visibility == full || r.blocker == SwitchedOff) {
			d.blockers, why = append(d.blockers, r.blocker), append(why, text)
		}
	}
	off := slices.Contains(d.blockers, SwitchedOff)
	if off || j.verdict == Incident || f.pastSuppressLimit() || f.history.departureWithdrawn {
		s.LingerUntil = time.Time{}
	}

	forbidden, blocked, lingering := j.anyLacks(suppresses), len(why) > 0, f.now.Before(s.LingerUntil)
	switch {
	case off:
		d.note = " " + sentence("suppression is switched off until "+f.clock(f.suppressOffUntil()), "")
	case forbidden:
	case blocked:
		if len(j.reasons) > 0 || lingering {
			d.note = " " + sentence("suppression has ended: "+why[0], "")
		}
	case len(j.reasons) > 0:
		d.suppress, s.LingerUntil = true, f.now.Add(f.config.Linger)
	case lingering:
		d.suppress, d.lingerUntil = true, f.wall(s.LingerUntil)
	}

	// An instance that may have missed how things came about abstains, so that
	// a restarted sidecar does not overrule the ones that saw it all.
	objects := f.watchedSinceWhole && (forbidden || blocked)
	// But one that has itself watched for as long as its limit has missed nothing that matters.
	objects = objects || f.visibility == full && f.wholeness.unwholeFor(f.tick, f.config.SuppressLimit+f.wholeness.Unwatched)
	d.veto = off || f.visibility > blind && (j.verdict == Incident || objects)
	return d
}

func (s *suppression) interrupt(g gap) {
	if g.voidsExcuses {
		s.LingerUntil = time.Time{}
	}
}
