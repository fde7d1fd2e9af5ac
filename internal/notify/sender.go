package notify

import (
	"context"
	"slices"
	"sync"
	"time"

	"rollcall/internal/alert"
	"rollcall/internal/panics"
)

const (
	// maxPerGroup bounds a queue: the table of alerts bounds the groups.
	maxPerGroup = 10
	// saveWait is the longest that a notice waits to be on disk first. A trigger
	// that is sent and not saved would, after a kill, never be resolved.
	saveWait = 500 * time.Millisecond
	// A notice that is refused is tried again for so long, in case the key or the receiver is mended.
	alertPatience = 24 * time.Hour
	rollPatience  = 10 * time.Minute
	// failureShows is how long a receiver counts as failing once there is nothing left to try it with.
	failureShows = time.Hour
)

// A format puts notices as one kind of receiver wants them.
type format interface {
	policy() policy
	request(notice) request
}

// A delivery is a notice in a queue.
type delivery struct {
	notice
	inFlight bool
	failures int
	// saveBy is zero once the outbox has tried to save it.
	saveBy, retryAt time.Time
}

// A sender delivers to one receiver. Groups go side by side, so that no page waits for a ticket or for another page.
type sender struct {
	format  format
	client  *client
	health  *health
	wake    signal
	changed signal // the outbox's, and nil without one

	mu     sync.Mutex
	ledger ledger
	queue  []*delivery
	round  Round
	// pausedUntil is the receiver's Retry-After.
	pausedUntil time.Time
}

// observe never waits for the receiver or the disk.
func (s *sender) observe(about subject, r Round) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.round = r
	for _, n := range s.ledger.advance(s.format.policy(), about, r) {
		s.enqueue(n)
		s.changed.raise()
	}
	if len(s.queue) > 0 {
		s.wake.raise()
	}
}

func (s *sender) enqueue(n notice) {
	// A late repeat would reopen what another instance has resolved.
	s.queue = slices.DeleteFunc(s.queue, func(d *delivery) bool { return d.Group == n.Group && d.isRepeat() && !d.inFlight && !n.isRepeat() })
	group := s.group(n.Group)
	if len(group) > 0 {
		if n.isRepeat() {
			return
		}
		group[0].retryAt = time.Time{} // news does not sit out an older notice's back-off
	}
	if len(group) >= maxPerGroup { // the first and the latest are kept
		group[2].notice = group[2].after(group[1].notice)
		s.drop(group[1], "too many notifications wait for the receiver")
	}
	d := &delivery{notice: n}
	if s.changed != nil {
		d.saveBy = n.At.Add(saveWait)
	}
	s.queue = append(s.queue, d)
}

func (s *sender) group(name string) []*delivery {
	return slices.DeleteFunc(slices.Clone(s.queue), func(d *delivery) bool { return d.Group != name })
}

func (s *sender) remove(d *delivery) {
	s.queue = slices.DeleteFunc(s.queue, func(other *delivery) bool { return other == d })
	s.changed.raise()
}

func (s *sender) drop(d *delivery, why string) {
	s.remove(d)
	s.health.dropped(d.Group, why)
}

// run delivers until ctx ends. It then sends what need not wait, until requests ends.
func (s *sender) run(ctx, requests context.Context) {
	var tries sync.WaitGroup
	start := func() (started bool, next time.Time) {
		due, next := s.takeDue(time.Now(), ctx.Err() != nil)
		for _, d := range due {
			tries.Go(func() { defer panics.Recover(ctx); s.send(requests, d) })
		}
		return len(due) > 0, next
	}
	for ctx.Err() == nil {
		var timer <-chan time.Time
		if _, next := start(); !next.IsZero() {
			timer = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
		case <-s.wake:
		case <-timer:
		}
	}
	start()
	for started := true; started; {
		if tries.Wait(); requests.Err() != nil {
			return
		}
		started, _ = start()
	}
}

// takeDue marks what is to be sent now as in flight, and says when more will be due.
func (s *sender) takeDue(now time.Time, stopping bool) (due []*delivery, next time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := map[string]bool{}
	for _, d := range s.queue {
		first := !seen[d.Group]
		if seen[d.Group] = true; !first || d.inFlight || s.isHeld(d, now) {
			continue
		}
		at := later(d.retryAt, s.pausedUntil)
		if !stopping {
			at = later(at, d.saveBy)
		}
		if !at.After(now) {
			d.inFlight, due = true, append(due, d)
		} else if next.IsZero() || at.Before(next) {
			next = at
		}
	}
	return due, next
}

// isHeld keeps back a resolve that has waited while things changed. By now it could
// close another instance's page for new trouble, and this one might never reopen it.
func (s *sender) isHeld(d *delivery, now time.Time) bool {
	if !d.onlyResolves() || s.isSuperseded(d) {
		return false
	}
	return now.Sub(s.round.At) >= alert.StuckAfter || slices.ContainsFunc(d.Alerts, func(e entry) bool { return !s.round.mayResolve(e) })
}

// isSuperseded reports whether more than a resolve waits behind the first of a group.
func (s *sender) isSuperseded(first *delivery) bool {
	return slices.ContainsFunc(s.queue, func(d *delivery) bool { return d != first && d.Group == first.Group && !d.onlyResolves() })
}

// send reads d without the lock: nothing changes the first of a group.
func (s *sender) send(ctx context.Context, d *delivery) {
	took, err := try(ctx, d.failures, func(ctx context.Context) error { return s.client.do(ctx, s.format.request(d.notice)) })
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.wake.raise()
	d.inFlight = false
	if err != nil && ctx.Err() != nil {
		return // we are stopping, which is no fault of the receiver's
	}
	s.health.tried(took, err, d.pages() && d.firing())
	if err != nil {
		s.fail(d, err)
		return
	}
	s.remove(d)
	for _, other := range s.queue {
		other.retryAt = time.Time{} // the receiver is back
	}
}

func (s *sender) fail(d *delivery, err error) {
	now, patience := time.Now(), alertPatience
	d.failures++
	d.retryAt, s.pausedUntil = now.Add(backoff(d.failures)), later(s.pausedUntil, now.Add(retryAfter(err)))
	if d.Roll != nil {
		patience = rollPatience
	}
	switch {
	case isRefusal(err) && (s.isSuperseded(d) || now.Sub(d.At) > patience):
		s.drop(d, "the receiver refuses it")
	case d.isRepeat() && len(s.group(d.Group)) > 1:
		s.remove(d)
	}
}

func (s *sender) status() ReceiverStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := s.health.status()
	if status.Pending = len(s.queue); status.Pending > 0 {
		status.PendingSince = s.queue[0].At
	}
	status.Failing = status.Failing && time.Since(status.LastFailure) < failureShows || slices.ContainsFunc(s.queue, func(d *delivery) bool { return d.failures > 0 })
	return status
}

// snapshot returns what to save, and a function to call once that has been tried.
func (s *sender) snapshot() (account, func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	queued := slices.Clone(s.queue)
	a := account{ledger: ledger{Open: slices.Clone(s.ledger.Open), Roll: s.ledger.Roll}}
	for _, d := range queued {
		a.Pending = append(a.Pending, d.notice)
	}
	return a, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, d := range queued {
			d.saveBy = time.Time{}
		}
		s.wake.raise()
	}
}

// restore takes over from an earlier process. If the disk was late, what this one has said since stands.
func (s *sender) restore(saved account) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.format.policy()
	var earlier []*delivery
	for _, n := range saved.Pending {
		spoken := len(s.group(n.Group)) > 0 || slices.ContainsFunc(s.ledger.Open, func(e entry) bool { return p.group(e) == n.Group })
		if !spoken && !n.isRepeat() {
			earlier = append(earlier, &delivery{notice: n})
		}
	}
	s.queue = append(earlier, s.queue...)
	for _, e := range saved.Open {
		e.seen, e.holds = false, false
		if !slices.ContainsFunc(s.ledger.Open, e.same) {
			s.ledger.Open = append(s.ledger.Open, e)
		}
	}
	if s.ledger.Roll == nil {
		s.ledger.Roll = saved.Roll
	}
	s.wake.raise()
}
