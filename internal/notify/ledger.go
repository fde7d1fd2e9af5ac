package notify

import (
	"slices"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
)

// A policy is what a receiver is told, and how often.
type policy struct {
	tickets, rolls bool
	// group gives the alerts that go in one notice the same name.
	group func(entry) string
	// repeat is how long an alert that still holds goes untold. Zero is for ever.
	repeat time.Duration
	// repeatOnReturn also repeats one that holds again after a restart or a gap, in which another instance may have resolved it.
	repeatOnReturn bool
}

func (p policy) repeats(e entry, now time.Time) bool {
	return p.repeatOnReturn && !e.holds || p.repeat > 0 && now.Sub(e.Told).Abs() >= p.repeat
}

// A ledger is what one receiver has been told, or is about to be, and has yet to hear the end of.
type ledger struct {
	Open []entry `json:"open"`
	Roll *roll   `json:"roll,omitempty"`
}

// advance brings the ledger up to a round, and returns the notices that say so.
func (l *ledger) advance(p policy, s subject, r Round) []notice {
	notices := l.advanceAlerts(p, s, r)
	if p.rolls {
		notices = append(notices, l.advanceRoll(s, r)...)
	}
	return notices
}

func (l *ledger) advanceAlerts(p policy, s subject, r Round) []notice {
	var all []entry
	var due []string // groups
	note := func(e entry, isDue bool) {
		all = append(all, e)
		if isDue && !slices.Contains(due, p.group(e)) {
			due = append(due, p.group(e))
		}
	}
	for _, e := range l.Open {
		a, fires := s.find(e, r)
		switch {
		case fires:
			repeat := p.repeats(e, r.At)
			e.seen, e.holds = true, r.confirms(a)
			note(e, repeat && e.holds)
		case s.isStranger(e, r): // it is for an instance that watches that cluster to resolve
		case r.mayResolve(e):
			e.End, e.Changed = later(r.At, e.Start), true
			note(e, true)
		default:
			note(e, false)
		}
	}
	for _, a := range r.Alerts.Firing {
		severity := a.Name.Severity()
		wanted := severity == alert.Page || severity == alert.Ticket && p.tickets
		if wanted && !slices.ContainsFunc(l.Open, func(e entry) bool { return s.is(e, a) }) {
			note(s.raise(a, r), true)
		}
	}

	var notices []notice
	for _, group := range due {
		notices = append(notices, s.tell(group, p, all, r))
	}
	l.Open = slices.DeleteFunc(all, func(e entry) bool { return !e.firing() })
	return notices
}

// tell gathers a group's alerts, in today's words, and marks them as told.
func (s subject) tell(group string, p policy, all []entry, r Round) notice {
	n := notice{Group: group, At: r.At}
	for i := range all {
		if e := &all[i]; p.group(*e) == group {
			if a, fires := s.find(*e, r); fires {
				s.describe(e, a, r.Assessment)
			}
			e.Told = time.Time{}
			n.Alerts = append(n.Alerts, *e)
			e.Changed, e.Told = false, r.At
		}
	}
	return n
}

func (l *ledger) advanceRoll(s subject, r Round) (notices []notice) {
	a := r.Assessment
	if l.Roll != nil && (a.Event == nil || a.Event.ID != l.Roll.EventID) && r.Alerts.Seeing {
		var last *detector.Event
		for _, e := range []*detector.Event{r.lastRoll, a.Ended} {
			if e != nil && e.ID == l.Roll.EventID {
				last = e
			}
		}
		notices, l.Roll = append(notices, notice{Group: rollGroup, At: r.At, Roll: l.Roll.ended(last, r.At)}), nil
	}
	if l.Roll == nil && isRoll(a.Event) && r.Alerts.Seeing {
		l.Roll = s.rollStart(a)
		notices = append(notices, notice{Group: rollGroup, At: r.At, Roll: l.Roll})
	}
	return notices
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
