package detector

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// report writes the assessment. The cluster's figures are absent rather than stale.
func report(f *facts, j *judgement, d decision, advised advisories) *Assessment {
	o := f.observed
	a := &Assessment{
		At: f.at, Verdict: j.verdict, Since: j.since, Summary: j.summary + d.note,
		Suppress: d.suppress, Veto: d.veto, LingerUntil: d.lingerUntil, Blockers: d.blockers, Escalation: j.escalation,
		Reasons: j.reasons, Pending: j.pending, IncidentReasons: j.incidentReasons, Advisories: advised.all,
		Brokers: make([]Broker, len(f.brokers)), Evidence: orEmpty(o.Evidence), MSK: o.MSK, Declarations: f.declarations,
	}
	if o.Metadata != nil {
		a.LastSuccess, a.ClusterID = f.wall(f.asked), o.Metadata.ClusterID
	}
	if f.visibility == blind {
		a.Blind = new(o.Trouble)
		if o.Metadata == nil {
			a.Blind.Cause = cmp.Or(a.Blind.Cause, CauseStarting)
		}
		a.Blind.Cause = cmp.Or(a.Blind.Cause, CauseTimeout)
	}
	if f.visibility < brokersOnly {
		return a
	}

	a.Cluster, a.gate = reportCluster(f), newGate(f, j)
	noLag := new(int64(0))
	for i, b := range f.brokers {
		a.Brokers[i] = reportBroker(f, b, noLag)
		a.Brokers[i].SafeToRestart = a.Check(b.ID, false).Answer == Yes
	}
	return a
}

func reportCluster(f *facts) *Cluster {
	c, o := f.counts.figures, f.observed
	c.Mode, c.Controller = o.Metadata.Mode, f.controller.id
	c.Voters, c.VotersDown = f.voters.All, f.voters.Down
	c.BrokersListed, c.BrokersExpected = len(o.Metadata.Brokers), len(f.brokers)
	c.Whole, c.WritesSafe, c.HiddenTopics = f.brokers.whole(), f.writesSafe(), o.HiddenTopics
	c.Harmed, c.FragileDown = orEmpty(f.writes.harm.topics), f.writes.harm.fragile.partitions
	c.FragileTopics, c.Observers.LagOffsets = orEmpty(f.counts.fragile.names), f.lags.observers
	c.Groups = o.Groups
	for _, w := range f.clients.waits {
		if w.operation == Commit {
			c.CommitsFailing = withID(c.CommitsFailing, w.Brokers...)
		}
	}
	if o.Canary != nil {
		c.CanaryUncovered = o.Canary.Uncovered
	}
	return &c
}

func reportBroker(f *facts, b *brokerView, noLag *int64) Broker {
	out := Broker{
		ID: b.ID, Host: b.Host, Port: b.Port, Rack: b.Rack,
		State: b.State, Since: f.wall(b.StateSince), Departure: b.departure(),
		Leaders: b.counts.Led, PreferredLeaders: b.counts.preferred,
		Replicas: b.counts.replicas, MissingReplicas: b.counts.Missing,
		LogDirs: f.logDirs(b.ID), CertificateExpires: f.certificateExpires(b.ID),
	}
	if b.answers() {
		out.ProbeLatency = seconds(b.probe.Latency)
	}
	if b.whole() {
		out.LagOffsets = noLag
	} else if lag, known := b.CatchUp.lag(); known && b.behind() {
		out.LagOffsets, out.CatchupEstimate = new(lag), seconds(b.CatchUp.estimate())
	}
	return out
}

// logDirs is nil without that evidence.
func (f *facts) logDirs(id BrokerID) []LogDir {
	all := f.observed.Disks
	if i, found := slices.BinarySearchFunc(all, id, func(d Disks, id BrokerID) int { return cmp.Compare(d.Broker, id) }); found && len(all[i].Dirs) > 0 {
		return all[i].Dirs
	}
	return nil
}

func (f *facts) certificateExpires(id BrokerID) time.Time {
	if i, found := slices.BinarySearchFunc(f.observed.Dials, id, func(d Dial, id BrokerID) int { return cmp.Compare(d.Broker, id) }); found {
		return f.observed.Dials[i].CertificateExpires.UTC()
	}
	return time.Time{}
}

func (f *facts) writesSafe() bool {
	return f.visibility == full && f.writes.safe && !f.brokers.noneAnswers() &&
		!slices.ContainsFunc(f.clients.waits, func(w wait) bool { return w.operation == Write })
}

// orEmpty makes a list that JSON shows as [] and not as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func newTotals() Totals {
	return Totals{Events: zeroes(EventKinds()), Reasons: zeroes(Reasons()), Advisories: zeroes(Advisories())}
}

// add counts what began or ended in one step. Any of the events may be nil.
func (t *Totals) add(f *facts, changes []change, j *judgement, advised advisories, ended ...*Event) {
	for _, c := range changes {
		switch c.kind {
		case crashed:
			t.Crashes++
		case restartedInOrder:
			t.Restarts++
		default:
		}
	}
	if f.controller.changed {
		t.ControllerChanges++
	}
	if f.visibility == full && f.elapsed > 0 {
		for _, b := range f.brokers {
			t.ISRShrinks += max(b.counts.Missing-b.was.counts.Missing, 0)
			t.ISRExpands += max(b.was.counts.Missing-b.counts.Missing, 0)
		}
	}
	for _, finding := range j.begun {
		t.Reasons = counted(t.Reasons, finding.Reason)
	}
	for _, advice := range advised.begun {
		t.Advisories = counted(t.Advisories, advice.Advisory)
	}
	for _, e := range ended {
		if e != nil {
			t.Events = counted(t.Events, e.Kind)
		}
	}
}

func zeroes[K comparable](keys []K) map[K]int {
	totals := make(map[K]int, len(keys))
	for _, key := range keys {
		totals[key] = 0
	}
	return totals
}

// counted adds one to a copy, because earlier assessments share the original.
func counted[K comparable](totals map[K]int, key K) map[K]int {
	totals = maps.Clone(totals)
	totals[key]++
	return totals
}
