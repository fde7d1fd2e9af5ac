package alert

import (
	"cmp"
	"slices"
	"time"

	"rollcall/detector"
)

const (
	// scrapeHold outlasts the longest scrape interval that the rules support.
	scrapeHold = 65 * time.Second
	// firstLook is how long a new process needs to find an incident that is going on.
	firstLook = 30 * time.Second
	// ticketHold lets a brief ticket outlast group_wait, and makes a recurring one one ticket.
	ticketHold = 5 * time.Minute
	// restartLasts is how long an advisory must last that any sound restart raises.
	restartLasts = 5 * time.Minute
	// problemLasts lets the old process let go of the state directory, and a new ACL arrive.
	problemLasts = 30 * time.Second
)

// A Tracker follows one process's assessments of one cluster. It has no clock, and its zero value is ready.
type Tracker struct {
	started, last time.Time
	settled       bool
	crashes       int
	blindness     blindness
	tracked       []tracked
}

// A condition is an alert's, as one round finds it.
type condition struct {
	Alert
	// lasts and keep are a rule's `for` and `keep_firing_for`.
	lasts, keep time.Duration
	// hearsay marks a page that stands only because nothing has been seen to end it.
	hearsay bool
}

type tracked struct {
	condition
	firing                          bool
	began, firingUntil, exportUntil time.Time
}

// Step takes the next assessment, and the tickets that the daemon's other parts ask for.
func (t *Tracker) Step(now time.Time, a *detector.Assessment, tickets []Alert) Status {
	if t.started.IsZero() {
		t.started, t.last = now, now
	}
	sees := canJudge(a)
	due := t.blindness.step(now.Sub(t.last), sees)
	t.last, t.settled = now, t.settled || sees && a.Cluster.Whole

	s := Status{Seeing: sees && !t.blindness.paging, Settled: t.settled}
	if due > 0 {
		s.Due = a.At.Add(due)
	}
	open := t.firing(KafkaIncident)
	s.AllClear = sees && findsNoIncident(a) && (len(open) > 0 || now.Sub(t.started) >= firstLook)
	if s.AllClear {
		open = nil
	}

	found := slices.Concat(incidents(a, sees, open), t.otherPages(a), t.clusterTickets(a, len(open) > 0), ownTickets(a, tickets))
	t.follow(now, a.At, found)
	for _, c := range t.tracked {
		if c.firing {
			s.Firing = append(s.Firing, c.Alert)
		}
		if c.firing && !c.hearsay || now.Before(c.exportUntil) {
			s.Exported = append(s.Exported, c.Alert)
		}
	}
	return s
}

// Blindness returns the time that counts towards RollcallBlind, and whether that fires.
func (t *Tracker) Blindness() (total time.Duration, paging bool) {
	return t.blindness.total, t.blindness.paging
}

// Resume takes up an earlier process's Blindness. After the first step it does nothing.
func (t *Tracker) Resume(total time.Duration, paging bool) {
	if t.started.IsZero() && total > 0 {
		t.blindness = blindness{total: min(total, BlindBudget), spells: 1, blind: true, paging: paging}
	}
}

// PagesIf returns the pages that an assessment would leave firing, and takes no step.
func (t *Tracker) PagesIf(now time.Time, a *detector.Assessment) []Alert {
	trial := *t
	trial.tracked = slices.Clone(t.tracked)
	return trial.Step(now, a, nil).Pages()
}

// follow brings what is tracked up to date with what is found.
func (t *Tracker) follow(now, wall time.Time, found []condition) {
	for i := range t.tracked {
		if known := &t.tracked[i]; !slices.ContainsFunc(found, func(c condition) bool { return c.Is(known.Alert) }) {
			known.began, known.firing = time.Time{}, now.Before(known.firingUntil)
		}
	}
	for _, c := range found {
		i := slices.IndexFunc(t.tracked, func(known tracked) bool { return known.Is(c.Alert) })
		if i < 0 {
			i, t.tracked = len(t.tracked), append(t.tracked, tracked{})
		}
		t.tracked[i].holds(now, wall, c)
	}
	t.tracked = slices.DeleteFunc(t.tracked, func(c tracked) bool { return c.began.IsZero() && !c.firing && !now.Before(c.exportUntil) })
	slices.SortStableFunc(t.tracked, func(a, b tracked) int { return cmp.Compare(a.Name.rank(), b.Name.rank()) })
}

func (known *tracked) holds(now, wall time.Time, c condition) {
	if c.Detail = cmp.Or(c.Detail, known.Detail); known.firing {
		c.Since = known.Since
	}
	c.Since, known.began = cmp.Or(c.Since, wall), cmp.Or(known.began, now)
	if known.condition = c; !known.firing && now.Sub(known.began) < c.lasts {
		return
	}
	if !known.firing && !c.hearsay && (c.Name == KafkaIncident || c.Name == KafkaFragileTopicDown) {
		known.exportUntil = now.Add(scrapeHold)
	}
	if known.firing = true; c.keep > 0 {
		known.firingUntil = now.Add(c.keep)
	}
}

func (t *Tracker) firing(name Name) (alerts []Alert) {
	for _, c := range t.tracked {
		if c.firing && c.Name == name {
			alerts = append(alerts, c.Alert)
		}
	}
	return alerts
}
