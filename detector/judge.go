package detector

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// forgetAfter is how long a condition must be clear for its confirm time to start again.
const forgetAfter = time.Minute

// judge goes through the table of reasons. The earliest incident that is due is the countdown.
type judge struct {
	Confirming map[Reason]confirmation `json:"confirming"`
	Incident   *incident               `json:"incident,omitempty"`
	// LastCause is the latest step at which something that pages was still going wrong.
	LastCause time.Time `json:"last_cause,omitzero"`

	// The previous step's.
	Verdict      Verdict   `json:"verdict"`
	VerdictSince time.Time `json:"verdict_since"`
	Held         []Finding `json:"held"`
}

// A confirmation adds up how long a condition has been seen, across flaps.
type confirmation struct {
	Since   time.Time     `json:"since"`
	Last    time.Time     `json:"last"`
	Seen    time.Duration `json:"seen"`
	Running bool          `json:"running,omitempty"`
}

// incident lasts for as long as the verdict is Incident.
type incident struct {
	Reasons []Reason `json:"reasons"`
	// Overran has, for each of those that can be waived, the brokers that it has named.
	Overran map[Reason][]BrokerID `json:"overran,omitempty"`
	// Explained is the latest step at which a reason other than Recovering held.
	Explained time.Time `json:"explained"`
	// ReleasedLastCause is where the first release kept the judge's LastCause. Only upgrade reads it.
	ReleasedLastCause time.Time `json:"last_cause,omitzero"`
}

// A judgement has the fields of an Assessment that share its names.
type judgement struct {
	verdict          Verdict
	since            time.Time
	summary          string
	reasons, pending []Finding
	incidentReasons  []Reason
	escalation       *Escalation
	// warning is the finding that the escalation is for.
	warning Finding

	// Against the previous step: begun are the reasons that did not hold then.
	begun                          []Finding
	verdictChanged, reasonsChanged bool
}

func (j *judge) run(f *facts, changes []change) *judgement {
	for _, c := range changes {
		if c.kind == lagCorrected {
			j.addConfirmed(f.tick, ReplicasLagging, c.lagged)
		}
	}
	j.waive(f)
	var found []ruling
	for i := range rules {
		if one, ok := j.weigh(f, &rules[i]); ok {
			found = append(found, one)
		}
	}
	out := j.explain(f, found)
	j.conclude(f, out)
	return out
}

// waive takes out of the incident what a declaration or a new setting now allows, and closes it if that was all.
func (j *judge) waive(f *facts) {
	open := j.Incident
	// Failing clients are a cause even where another reason has spoken for them.
	if open == nil || f.visibility < full || f.clients.failures.left(f.tick) <= 0 || f.clients.connectFailures.left(f.tick) <= 0 {
		return
	}
	open.Reasons = slices.DeleteFunc(open.Reasons, func(reason Reason) bool {
		named := f.brokers.named(open.Overran[reason])
		waived := len(named) > 0 && reason.rule().waived(f, named, j.holds(reason))
		if waived {
			delete(open.Overran, reason)
		}
		return waived
	})
	if len(open.Reasons) == 0 {
		j.Incident, j.LastCause = nil, time.Time{}
	}
}

// A ruling is a rule whose condition is found. Its sentence waits until the verdict is known.
type ruling struct {
	*rule
	match
	holds bool
	// stale means that it held when it could last be told.
	stale bool
}

// weigh reports whether a rule's condition is found, and adds it to the incident if that is due.
func (j *judge) weigh(f *facts, r *rule) (ruling, bool) {
	if f.visibility < r.needs {
		// Going blind never closes an incident.
		return ruling{rule: r, holds: true, stale: true}, r.verdict == Incident && j.holds(r.reason)
	}
	m := r.detect(f)
	m.found = m.found && (!r.is(needsISRs) || !f.isrNotReported)
	if r.is(confirmed) {
		j.confirm(f, r.reason, &m)
	}
	holds := m.found && !m.excused && !m.due.After(f.now)
	if holds && r.verdict == Incident && r.reason != Recovering {
		j.explainIncident(f.tick, r, m)
	}
	return ruling{rule: r, match: m, holds: holds}, m.found
}

func (j *judge) explainIncident(t *tick, r *rule, m match) {
	if j.Incident == nil {
		j.Incident = &incident{}
	}
	open := j.Incident
	open.Reasons, open.Explained = including(open.Reasons, r.reason), t.now
	if r.waived != nil {
		open.Overran = with(open.Overran, r.reason, withID(open.Overran[r.reason], m.brokers.ids()...))
	}
	if !r.is(remembered) {
		j.LastCause = t.now
	}
}

// explain sorts rulings into those that hold, those that are pending, and the one that pages first.
func (j *judge) explain(f *facts, found []ruling) *judgement {
	out := &judgement{reasons: []Finding{}, pending: []Finding{}, incidentReasons: []Reason{}}
	var page time.Time
	if f.writes.harm.fragile.partitions > 0 { // they page by themselves
		page = f.now
	}
	for _, r := range found {
		if r.verdict == Incident && r.holds {
			page = f.now
		} else if r.verdict == Incident && !r.excused && !foretold(r.reason) {
			page = earliest(page, r.due)
		}
	}
	for _, r := range found {
		r.otherPage = page
		finding := j.finding(f, r)
		if r.holds {
			out.reasons = append(out.reasons, finding)
			continue
		}
		if r.is(confirmed) && r.declaredUntil.IsZero() {
			out.pending = append(out.pending, finding)
		}
		if due := f.wall(r.due); r.verdict == Incident && !r.excused && (out.escalation == nil || due.Before(out.escalation.At)) {
			out.escalation, out.warning = &Escalation{Reason: r.reason, At: due}, finding
		}
	}
	return out
}

func (j *judge) finding(f *facts, r ruling) Finding {
	earlier, held := findReason(j.Held, r.reason)
	if r.stale {
		const stale = "When last seen: "
		earlier.Sentence = stale + strings.TrimPrefix(earlier.Sentence, stale)
		return earlier
	}
	out := Finding{Reason: r.reason, Since: f.at, Brokers: r.brokers.ids(), Topics: r.topics.names}
	if held {
		out.Since = earlier.Since
	} else if !r.since.IsZero() {
		out.Since = f.wall(r.since)
	}
	fact, next := r.explain(f, r.match)
	switch {
	case r.verdict != Incident || r.holds:
	case f.lasted(r.otherPage, 0):
		next = ""
	default:
		next = "pages at " + f.clock(r.due) + " if that lasts"
	}
	out.Sentence = sentence(fact, next)
	return out
}

// confirm puts off a match until it has added up to the confirm time.
func (j *judge) confirm(f *facts, reason Reason, m *match) {
	if m.found && !m.declaredUntil.IsZero() {
		delete(j.Confirming, reason)
		m.due = m.declaredUntil.Add(f.config.Confirm)
		return
	}
	c, known := j.Confirming[reason]
	// The only broker's parting view shows a harm that is part of any restart, and nobody can update it.
	partingView := len(f.brokers) == 1 && !f.brokers[0].answers()
	if c.Running && !partingView {
		c.Seen, c.Last = c.Seen+f.elapsed, f.now
	}
	forgotten := !known || f.lasted(c.Last, forgetAfter)
	if c.Running = m.found && !m.excused; !c.Running && forgotten {
		delete(j.Confirming, reason)
		return
	}
	if forgotten {
		c = confirmation{Since: f.now, Last: f.now, Running: true}
	}
	j.Confirming[reason] = c
	m.since, m.due = c.Since, f.now.Add(f.config.Confirm-c.Seen)
}

// addConfirmed corrects the time for which a condition has been seen, in the
// light of what followed.
func (j *judge) addConfirmed(t *tick, reason Reason, length time.Duration) {
	c, known := j.Confirming[reason]
	if !known {
		if length <= 0 {
			return
		}
		c.Since = t.now.Add(-length)
	}
	c.Seen = max(c.Seen+length, 0)
	if length > 0 {
		c.Last = t.now
	}
	j.Confirming[reason] = c
}

// conclude gives the verdict: the gravest reason decides.
func (j *judge) conclude(f *facts, out *judgement) {
	out.verdict, out.since = Healthy, j.VerdictSince
	if len(out.reasons) > 0 {
		out.verdict = out.reasons[0].Reason.Verdict()
	}
	if out.verdictChanged = out.verdict != j.Verdict; out.verdictChanged {
		out.since = f.at
	}
	if out.verdict != Incident {
		j.Incident = nil
	} else if out.escalation = nil; j.Incident != nil {
		out.incidentReasons = slices.Clone(j.Incident.Reasons)
	}
	out.summary = out.summarise(f)

	for _, finding := range out.reasons {
		if !j.holds(finding.Reason) {
			out.begun = append(out.begun, finding)
		}
	}
	out.reasonsChanged = len(out.begun) > 0 || len(out.reasons) != len(j.Held)
	j.Verdict, j.VerdictSince, j.Held = out.verdict, out.since, out.reasons
}

// summarise gives the gravest reason's sentence, followed by a warning of any
// page that this sentence does not itself foretell.
func (j *judgement) summarise(f *facts) string {
	var parts []string
	down := f.brokers.noneAnswers()
	if down {
		parts = append(parts, "No broker answers: the cluster is down, or we are cut off from it.")
	}
	if len(j.reasons) > 0 {
		parts = append(parts, j.reasons[0].Sentence)
	}
	if j.escalation != nil && !foretold(j.warning.Reason) && (!down || j.warning.Reason != ClientsFailing) {
		parts = append(parts, j.warning.Sentence)
	}
	switch {
	case len(parts) > 0:
		return strings.Join(parts, " ")
	case len(j.pending) > 0:
		return j.pending[0].Sentence
	default:
		return f.allClear()
	}
}

// foretold reports whether the sentences of the milder reasons say when this one is due.
func foretold(reason Reason) bool { return reason == BrokerOverdue || reason == ReplicationStalled }

// anyLacks reports whether a reason without that trait holds.
func (j *judgement) anyLacks(t trait) bool {
	return slices.ContainsFunc(j.reasons, func(f Finding) bool { return !f.Reason.rule().is(t) })
}

// holds reports whether a reason held at the previous step.
func (j *judge) holds(reason Reason) bool {
	_, held := findReason(j.Held, reason)
	return held
}

// upgrade fills in what earlier releases did not save, and drops what this one could not use.
func (j *judge) upgrade() {
	if j.Incident == nil {
		return
	}
	j.LastCause = later(j.LastCause, j.Incident.ReleasedLastCause)
	for _, held := range j.Held {
		if j.Incident.Overran[held.Reason] == nil {
			j.Incident.Overran = with(j.Incident.Overran, held.Reason, withID(nil, held.Brokers...))
		}
	}
	maps.DeleteFunc(j.Incident.Overran, func(reason Reason, _ []BrokerID) bool { return reason.rule().waived == nil })
}

func (j *judge) interrupt(g gap) {
	if g.voidsIncident {
		j.Incident, j.Held = nil, nil
		clear(j.Confirming)
	}
}

func findReason(findings []Finding, reason Reason) (Finding, bool) {
	i := slices.IndexFunc(findings, func(f Finding) bool { return f.Reason == reason })
	if i < 0 {
		return Finding{}, false
	}
	return findings[i], true
}
