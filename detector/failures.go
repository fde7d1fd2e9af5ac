package detector

import (
	"slices"
	"time"
)

const (
	// failureWindow is how long time in which clients failed goes on counting.
	failureWindow = 10 * time.Minute
	// leastFailureBudget is how much of that window may have failed, unless the unreachable budget is more.
	leastFailureBudget = time.Minute
	// longestFlapHold caps how long a fault that has come and gone is expected back.
	longestFlapHold = 2 * time.Minute

	stuckWrites = "acks=all writes were stuck"
)

// clients adds up the time in which clients have been failing. Unlike a
// broker's budgets, it is reset by no good answer, other broker or gap.
type clients struct {
	Failures        failureTime `json:"failures,omitempty"`
	ConnectFailures failureTime `json:"connect_failures,omitempty"`
	// SilentAt has, for each silent broker, the latest step at which another one answered.
	SilentAt map[BrokerID]time.Time `json:"silent_at,omitempty"`
	// CanaryExcused is the latest step at which the canary's topic was ignored, or harmed while fragile or new.
	CanaryExcused time.Time `json:"canary_excused,omitzero"`
}

// failureTime is in order, and no two of its failures overlap.
type failureTime []failure

type failure struct {
	Start   time.Time  `json:"start"`
	End     time.Time  `json:"end"`
	Brokers []BrokerID `json:"brokers,omitempty"`
	// Unsure is how much longer it may have lasted, between two looks. That counts once it
	// has ended, or a fault that comes and goes would add up to less than it cost.
	Unsure time.Duration `json:"unsure,omitempty"`
	// Open means that the latest step found it.
	Open bool `json:"open,omitempty"`
	// What says how clients failed at its end, as in "commits failed".
	What string `json:"what"`
}

type clientView struct {
	failures, connectFailures failureView
	// waits are the attempts that are pending, and have been for more than Slowness.
	waits []wait
	// unbrokenDue is when a failure that goes on pages by itself. It is zero without the canary.
	unbrokenDue time.Time
}

type failureView struct {
	failureTime
	// grew means that this step added to it, and ended that it found a failure over.
	grew, ended bool
}

type wait struct {
	failure
	operation       Operation // empty for a fresh connection
	canary, pending bool
}

func (c *clients) follow(t *tick, o *Observation, n *counts, brokers brokerViews, w writeView, isrNotReported bool) clientView {
	var v clientView
	if t.visibility < full {
		return v
	}
	v.waits = slices.Concat(dialWaits(t, o.Dials, brokers), c.requestWaits(t, o, n, brokers))
	var failed, refused []failure
	if !isrNotReported {
		failed = append(c.silences(t, brokers), c.visibleFailures(t, brokers, w)...)
	}
	for _, w := range v.waits {
		if w.operation == "" {
			refused = append(refused, w.failure)
		} else {
			failed = append(failed, w.failure)
		}
	}
	v.waits = slices.DeleteFunc(v.waits, func(w wait) bool { return !w.pending })
	if o.Canary != nil {
		v.unbrokenDue = v.firstUnbroken(o.Canary, brokers, w.stuck)
	}
	v.failures, v.connectFailures = c.Failures.add(t, failed), c.ConnectFailures.add(t, refused)
	return v
}

// firstUnbroken goes by the probes and sweeps too, since the canary's partitions are not everywhere.
func (v clientView) firstUnbroken(canary *Canary, brokers brokerViews, s *stuck) (due time.Time) {
	if w := v.longestWait(func(w wait) bool { return w.canary }); w.pending {
		due = w.Start.Add(timing.canaryFailing)
	}
	for _, b := range brokers.named(canary.Uncovered) {
		if b.silent() && b.counts.SharedLed > 0 && brokers.any((*brokerView).answers) {
			due = earliest(due, b.Probes.SilentSince.Add(timing.canaryFailing))
		}
	}
	// A sweep finds it later than a probe would.
	if s != nil && s.Found.Sub(s.Since) >= timing.canaryFailing-2*round {
		due = earliest(due, s.Found)
	}
	return due
}

// silences gives the pauses of brokers that clients depend on, as they last and as they end.
func (c *clients) silences(t *tick, brokers brokerViews) (found []failure) {
	othersAnswer := brokers.any((*brokerView).answers)
	for _, b := range brokers {
		start, end := b.Probes.SilentSince, t.now
		if b.answers() {
			sent := t.now.Add(-b.probe.Age)
			start, end = earliest(b.was.silentSince, sent), sent.Add(b.probe.Latency)
		}
		beforeGap, wasSilent := c.SilentAt[b.ID]
		if start.IsZero() || b.answers() || !b.needed() {
			delete(c.SilentAt, b.ID)
		}
		if start.IsZero() || !b.needed() || end.Sub(start) <= Slowness {
			continue
		}
		if !b.answers() && othersAnswer && t.lasted(start, 2*timing.crashSilence) {
			if wasSilent && start.Sub(beforeGap) <= forgetAfter {
				start = earliest(beforeGap, start)
			}
			c.SilentAt = with(c.SilentAt, b.ID, t.now)
		}
		silence := failure{Start: start, End: end, Unsure: round, What: "no broker answered"}
		if othersAnswer {
			silence.Brokers, silence.What = []BrokerID{b.ID}, "a broker did not answer"
		}
		if start.Equal(b.Probes.Relisted) {
			silence.Unsure = t.config.PollInterval // it was listed for a while before we asked
		}
		found = append(found, silence)
	}
	return found
}

// needed reports whether clients wait for a broker while it does not answer us.
// One that has yet to answer since its restart, and leads nothing, may be copying well.
func (b *brokerView) needed() bool {
	return b.Listed && !b.gone() && (b.counts.Led > 0 || b.counts.Shared > 0 && !b.was.returning)
}

// visibleFailures are those that other stages have found.
func (c *clients) visibleFailures(t *tick, brokers brokerViews, w writeView) (found []failure) {
	step := t.now.Add(-t.elapsed)
	for _, harm := range []damage{w.harm.offline, w.harm.underMinISR} {
		if harm.partitions > 0 {
			found = append(found, failure{Start: step, End: t.now, Brokers: harm.culprits, What: "partitions refused writes"})
		}
	}
	for _, b := range brokers {
		if b.cutOff() {
			found = append(found, failure{Start: b.Probes.StaleSince, End: t.now, Brokers: []BrokerID{b.ID}, Unsure: round, What: "a broker served an outdated view"})
		} else if b.mismatched() {
			found = append(found, failure{Start: step, End: t.now, Brokers: []BrokerID{b.ID}, Unsure: round, What: "the wrong broker answered"})
		}
	}
	if w.stuck != nil {
		found = append(found, failure{Start: w.stuck.Since, End: w.stuck.Found, Brokers: w.stuck.Leaders, Unsure: c.stuckUnsure(w.stuck), What: stuckWrites})
	}
	return found
}

// stuckUnsure is a round at each end. Only a sweep finds the first stuck write at a leader.
func (c *clients) stuckUnsure(s *stuck) time.Duration {
	for _, leader := range s.Leaders {
		if !slices.ContainsFunc(c.Failures, func(f failure) bool {
			return f.End.Before(s.Since) && f.What == stuckWrites && slices.Contains(f.Brokers, leader)
		}) {
			return sweep + round
		}
	}
	return 2 * round
}

// dialWaits leaves out the time in which a broker answered no one, and handshakes that were merely slow.
func dialWaits(t *tick, dials []Dial, brokers brokerViews) (found []wait) {
	for _, d := range dials {
		if b := brokers.find(d.Broker); b != nil && b.Listed && !b.gone() && !b.stopped() && d.Error != "" {
			found = d.appendWait(found, t, later(b.Probes.Stopped, later(b.Probes.Relisted, t.resumed)), wait{})
		}
	}
	return found
}

func (c *clients) requestWaits(t *tick, o *Observation, n *counts, brokers brokerViews) (found []wait) {
	asked := failure{Unsure: t.config.PollInterval}
	if brokers.any((*brokerView).absent) {
		asked.Unsure = round // coordinators are asked every round while they move
	}
	for _, a := range o.Coordinators {
		found = a.appendWait(found, t, time.Time{}, wait{failure: asked, operation: Commit})
	}
	if o.Canary == nil {
		return found
	}
	// Its topic has the same allowances as any other.
	allowed := func(h harmed) bool { return h.topic == o.Canary.Topic && (h.fragile || h.isNew) }
	if slices.ContainsFunc(n.harms, allowed) || t.config.ignores(o.Canary.Topic) {
		c.CanaryExcused = t.now
	}
	for _, a := range o.Canary.Attempts {
		from := c.CanaryExcused
		if a.Operation == Commit {
			from = time.Time{}
		}
		if len(brokers) == 1 {
			from = later(from, t.resumed) // its restart shows only as a blind spell
		}
		found = a.appendWait(found, t, from, wait{failure: failure{Unsure: round}, operation: a.Operation, canary: true})
	}
	return found
}

// appendWait completes w with the part of an attempt that came after from, if that is more than slowness.
func (a Attempt) appendWait(waits []wait, t *tick, from time.Time, w wait) []wait {
	w.End, w.pending = t.now.Add(-a.Age), a.Pending
	if w.Start = later(w.End.Add(-a.Waited), from); w.length() <= Slowness {
		return waits
	}
	w.Brokers, w.What = []BrokerID{a.Broker}, "new connections failed"
	if w.operation != "" {
		w.What = string(w.operation) + "s failed"
	}
	if a.Error != "" {
		w.What += " (" + a.Error + ")"
	}
	return append(waits, w)
}

func (f failure) length() time.Duration { return f.End.Sub(f.Start) }

// add merges in what this step found, and drops what has left the window.
func (ft *failureTime) add(t *tick, found []failure) failureView {
	before, spent, horizon := ft.total(t), ft.spent(t), t.now.Add(-failureWindow)
	all := slices.Concat(*ft, found)
	for i := range all {
		all[i].Open = i >= len(*ft)
	}
	all = slices.DeleteFunc(all, func(f failure) bool { return !f.End.After(horizon) || f.length() <= 0 })
	slices.SortStableFunc(all, func(a, b failure) int { return a.Start.Compare(b.Start) })
	*ft = nil
	for _, f := range all {
		if len(*ft) == 0 || f.Start.After(ft.last().End) {
			*ft = append(*ft, f)
			continue
		}
		last := &(*ft)[len(*ft)-1]
		last.Brokers = withID(slices.Clone(last.Brokers), f.Brokers...)
		last.Unsure, last.Open = max(last.Unsure, f.Unsure), last.Open || f.Open
		if !f.End.Before(last.End) {
			last.End, last.What = f.End, f.What
		}
	}
	return failureView{*ft, ft.total(t) > before, ft.spent(t) > spent}
}

func (ft *failureTime) last() failure { return (*ft)[len(*ft)-1] }

func (ft *failureTime) total(t *tick) (sum time.Duration) {
	for _, f := range *ft {
		sum += max(f.End.Sub(later(f.Start, t.now.Add(-failureWindow))), 0)
	}
	return sum
}

// spent is the most that they may have lasted, which is what the budget goes by.
func (ft *failureTime) spent(t *tick) (sum time.Duration) {
	counted := t.now.Add(-failureWindow)
	for _, f := range *ft {
		if !f.Open {
			f.Start = f.Start.Add(-f.Unsure)
		}
		sum, counted = sum+max(f.End.Sub(later(f.Start, counted)), 0), later(f.End, counted)
	}
	return sum
}

// left is what remains of the budget.
func (ft *failureTime) left(t *tick) time.Duration {
	return max(leastFailureBudget, t.config.UnreachableBudget) - ft.spent(t)
}

// match is due when the budget is spent. Once it holds, it outlasts the
// pauses that the fault has made so far, so that a flapping fault is one page.
// It does not begin for what another reason explained until a moment ago.
func (v failureView) match(f *facts, holds bool, explained time.Time) match {
	if len(v.failureTime) == 0 {
		return match{}
	}
	m, hold := match{since: v.failureTime[0].Start}, timing.delayGap
	var ids []BrokerID
	for i, one := range v.failureTime {
		if ids = withID(ids, one.Brokers...); i > 0 {
			hold = max(hold, min(one.Start.Sub(v.failureTime[i-1].End)*5/4+timing.delayGap, longestFlapHold))
		}
	}
	m.brokers = f.brokers.named(ids)
	quiet := f.age(v.last().End)
	if holds {
		m.found = min(quiet, f.age(f.resumed)) < hold
		return m
	}
	left := v.left(f.tick)
	m.due = f.now.Add(left)
	// Between the steps that bring evidence, the countdown goes on.
	ongoing := len(f.clients.waits) > 0 || f.writes.stuck != nil
	m.found = v.last().End.Sub(explained) > timing.delayGap && (v.grew || left <= 0 && v.ended || left > 0 && quiet < timing.delayGap && ongoing)
	return m
}

// longestWait is the zero wait if none passes the test.
func (v clientView) longestWait(test func(wait) bool) (longest wait) {
	for _, w := range v.waits {
		if test(w) && w.length() > longest.length() {
			longest = w
		}
	}
	return longest
}

// earliest overlooks a zero a.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

// with sets a key in a map that may be nil.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}
