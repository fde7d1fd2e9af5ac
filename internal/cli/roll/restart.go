package roll

import (
	"context"
	"errors"
	"slices"
	"time"

	"rollcall/detector"
	"rollcall/internal/monitor/gate"
	"rollcall/internal/report"
)

const (
	// goneWithin is how long after its command has returned a broker must have gone.
	goneWithin = time.Minute
	// voterReturn is how long a controller that has lost the lead can pass for running:
	// the new leader counts it as down only after three seconds.
	voterReturn = 5 * time.Second
	// noticeReturn is how long the rounds may take to show a broker that is back already.
	noticeReturn = 5 * time.Second
	// promptTime is how long a command that has yet to stop its broker is left to ask for a password in peace.
	promptTime = 30 * time.Second
)

// A restart follows one node from its command until it is back in sync.
//
// A broker has gone when two things have happened: the cluster has dropped it,
// and the connection held to it has ended. The first alone is a freeze or a
// partition, and the second alone a fault of our own network.
type restart struct {
	*Roll
	step *step
	// cleared is the view in which the gate said yes, and before the latest in which the node had certainly not gone.
	cleared, before *detector.Assessment
	// held is nil for a node whose address is not known.
	held *heldConnection
	// poll is nil while the rounds can be relied on to see the node go.
	poll *fastPoll

	// running gives the command's outcome, and is nil once it has.
	running             chan error
	began, returned     time.Time
	droppedAt, answered time.Time
	// lastOut is when a broker that was dropped was last seen out of sync.
	lastOut time.Time
}

func (r *Roll) restart(ctx context.Context, s *step) error {
	w := &restart{Roll: r, step: s, cleared: r.latest.Assessment, before: r.latest.Assessment, began: time.Now()}
	r.clock = &s.Restart
	if s.Phase == gone {
		r.Display.say("%s was restarted before the roll stopped. If it does not come back, start it by hand.", capital(s.String()))
		w.returned = w.began
		return w.watch(ctx)
	}
	line, err := r.commandFor(s)
	if err != nil {
		return err
	}
	if s.Host != "" {
		w.held = hold(ctx, r.Cluster.Dialer, s.address())
		defer w.held.close()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s.Phase, s.Crashed, s.Restart, s.CatchUp = started, false, 0, 0
	if err := r.file.save(r.progress); err != nil {
		return err
	}
	w.launch(ctx, line)
	err = w.watch(ctx)
	if w.running != nil {
		w.letFinish(ctx, err)
	}
	return err
}

var errTimeout = errors.New("timeout")

func (w *restart) launch(ctx context.Context, line string) {
	w.Display.say("[%s] Restarting %s.", w.progress.Steps.position(), w.step.describe())
	w.Display.shared = true
	outcome, target := make(chan error, 1), w.step.Target
	w.running = outcome
	go func() {
		ctx, cancel := context.WithTimeoutCause(ctx, w.Timeout, errTimeout)
		defer cancel()
		err := w.Exec(ctx, line, target)
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		outcome <- err
	}()
}

// letFinish does not end the command for the cluster's sake: between its stop and its start, that would leave the broker down.
func (w *restart) letFinish(ctx context.Context, why error) {
	if ctx.Err() == nil {
		w.Display.say("Stopping, once the command has returned (Ctrl-C ends it): %v", why)
	}
	if w.ended(<-w.running) == nil && w.hasGone() {
		w.step.Phase = gone
	}
}

func (w *restart) ended(err error) error {
	w.running, w.returned, w.Display.shared = nil, time.Now(), false
	switch {
	case errors.Is(err, errTimeout):
		return stopf("the command for %s had not returned after %s (--timeout), and was ended", w.step, report.Duration(w.Timeout))
	case err != nil:
		return stopf("the command for %s failed: %v", w.step, err)
	}
	return nil
}

func (w *restart) watch(ctx context.Context) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	w.pollFast(watching)
	for {
		w.Cluster.ReadMetadata()
		err := w.next(ctx)
		w.note(w.latest)
		w.pollFast(watching)
		if err != nil {
			return err
		}
		select {
		case outcome := <-w.running:
			if err := w.ended(outcome); err != nil {
				return err
			}
		default:
		}
		if err := w.advance(); err != nil || w.step.Phase == done {
			return err
		}
	}
}

// note gathers a round's evidence.
func (w *restart) note(round gate.Round) {
	if round.Cluster == nil {
		return
	}
	b, _ := brokerIn(round.Assessment, w.step.ID)
	droppedBetweenRounds := w.poll != nil && w.poll.dropped.Load()
	if w.droppedAt.IsZero() && (droppedBetweenRounds || w.dropped(round.Assessment)) {
		w.droppedAt, w.lastOut = time.Now(), time.Now()
	}
	if w.hasGone() && (b.Departure == detector.Crash || droppedBetweenRounds && b.Departure == "" && !w.step.Dedicated) {
		w.step.Crashed = true
	}
	if w.answered.IsZero() && w.hasGone() && w.serves(round) {
		w.answered, w.clock = time.Now(), &w.step.CatchUp
	}
	if w.held != nil && !w.droppedAt.IsZero() && !w.hasGone() {
		w.askConnection(round)
	}
}

// pollFast looks closely at a dedicated controller, or at a broker that may have been killed, until it is dropped or answers again.
func (w *restart) pollFast(ctx context.Context) {
	b, _ := brokerIn(w.latest.Assessment, w.step.ID)
	suspect := w.droppedAt.IsZero() && (w.step.Dedicated && w.step.Phase != gone || b.State == detector.StateSilent && w.disconnected())
	peer := slices.IndexFunc(w.latest.Brokers, func(other detector.Broker) bool { return other.State == detector.StateUp })
	switch {
	case w.poll == nil && suspect && peer >= 0:
		start := pollListing
		if w.step.Dedicated {
			start = pollQuorum
		}
		w.poll = start(ctx, w.Cluster.Dialer, report.Address(w.latest.Brokers[peer]), b.ID)
	case w.poll != nil && (!suspect || w.step.Dedicated && w.poll.ended.Load()) && !w.poll.dropped.Load():
		w.poll.stop()
		w.poll = nil
	}
}

// askConnection is for a broker that was dropped, and whose connection has not ended.
func (w *restart) askConnection(round gate.Round) {
	switch {
	case !w.inSync(round):
		w.lastOut = time.Now()
	case w.held.answeredSince(w.lastOut): // in its place again, and the same process
		w.before, w.droppedAt = round.Assessment, time.Time{}
	case time.Since(w.lastOut) > retransmitLimit:
		w.held.close() // a machine that was replaced sends no reset
	}
}

// dropped looks for the lasting traces too, so that a restart between two rounds is not missed.
func (w *restart) dropped(a *detector.Assessment) bool {
	id := w.step.ID
	if w.step.Dedicated {
		deposed := w.before.Cluster != nil && w.before.Cluster.Controller == id && !slices.Contains([]detector.BrokerID{id, detector.NoBroker}, a.Cluster.Controller)
		return deposed || slices.Contains(a.Cluster.VotersDown, id)
	}
	now, _ := brokerIn(a, id)
	was, _ := brokerIn(w.before, id)
	return isOut(now) || now.MissingReplicas > was.MissingReplicas || was.Leaders > 0 && now.Leaders == 0
}

func isOut(b detector.Broker) bool {
	return b.State == detector.StateLeaving || b.State == detector.StateAway
}

func (w *restart) disconnected() bool { return w.held == nil || w.held.lost.Load() }

func (w *restart) hasGone() bool {
	return w.step.Phase == gone || !w.droppedAt.IsZero() && w.disconnected()
}

func (w *restart) serves(round gate.Round) bool {
	id := w.step.ID
	switch b, _ := brokerIn(round.Assessment, id); {
	case round.Cluster == nil:
		return false
	case w.step.Dedicated:
		return round.QuorumRead && !slices.Contains(round.Cluster.VotersDown, id) && time.Since(w.droppedAt) >= voterReturn
	default:
		return !isOut(b) && b.State != detector.StateSilent && !slices.Contains(round.Doubtful, id)
	}
}

func (w *restart) inSync(round gate.Round) bool {
	b, _ := brokerIn(round.Assessment, w.step.ID)
	return w.serves(round) && b.MissingReplicas == 0
}

// advance takes the step as far as the evidence allows, and fails when it has waited long enough.
func (w *restart) advance() error {
	s := w.step
	if other, found := w.otherDeparture(); found {
		return stopf("broker %d has left, but it was the turn of %s: check what the command restarts", other, s)
	}
	if w.running != nil {
		w.showProgress()
		return nil
	}
	if w.hasGone() && s.Phase != gone {
		s.Phase = gone
		if err := w.file.save(w.progress); err != nil {
			return err
		}
	}
	switch waited := time.Since(w.returned); {
	case s.Phase == gone && w.inSync(w.latest):
		return w.finish()
	case s.Phase != gone && w.droppedAt.IsZero() && waited >= goneWithin:
		return w.neverWent()
	case waited >= max(w.Wait, noticeReturn) && (s.Phase == gone || waited >= goneWithin):
		_, state := w.state()
		return stopf("gave up after %s of waiting for %s, which %s", report.Duration(waited), s, state)
	}
	w.showProgress()
	return nil
}

func (w *restart) otherDeparture() (detector.BrokerID, bool) {
	if w.step.Phase == gone || !w.droppedAt.IsZero() {
		return 0, false // two brokers down are an incident, and the next gate sees to anything less
	}
	for _, b := range w.latest.Brokers {
		if was, _ := brokerIn(w.cleared, b.ID); b.ID != w.step.ID && isOut(b) && !isOut(was) {
			return b.ID, true
		}
	}
	return 0, false
}

func (w *restart) neverWent() error {
	seen := "the same process still holds our connection"
	switch {
	case w.latest.Cluster == nil:
		seen = "the cluster cannot be seen"
	case w.held == nil:
		seen = "the cluster never missed it"
	case w.disconnected():
		seen = "our connection to it broke, but the cluster never missed it"
	}
	return stopf("%s has not gone within a minute of its command's return: %s. Check that the command restarts it", w.step, seen)
}

func (w *restart) finish() error {
	s := w.step
	w.Display.say("[%s] %s is back and in sync after %s.", w.progress.Steps.position(), capital(s.String()), length(s.Restart+s.CatchUp))
	s.Phase = done
	if s.Crashed {
		w.Display.say("Warning: %s got no controlled shutdown. A second crash within the hour is an incident, and stops the roll.", s)
	}
	return w.file.save(w.progress)
}

// state names the stage that the node has reached, and puts it into words.
func (w *restart) state() (stage, words string) {
	b, _ := brokerIn(w.latest.Assessment, w.step.ID)
	switch {
	case w.latest.Cluster == nil:
		return "blind", "cannot be seen, nor can the cluster"
	case !w.hasGone() && w.droppedAt.IsZero():
		return "present", "has not gone yet"
	case !w.hasGone():
		return "leaving", "is leaving"
	case w.answered.IsZero() || isOut(b) && !w.step.Dedicated:
		return "away", "has gone, and is not back yet"
	case b.MissingReplicas > 0:
		words = "is catching up, with " + report.Count(b.MissingReplicas, "replica") + " missing"
		if b.CatchupEstimate > 0 {
			words += " and about " + length(b.CatchupEstimate) + " to go"
		}
		return "behind", words
	}
	return "back", "is back"
}

func (w *restart) showProgress() {
	stage, words := w.state()
	if w.running != nil {
		if w.droppedAt.IsZero() && time.Since(w.began) < promptTime {
			return
		}
		words += "; its command has run for " + report.Duration(time.Since(w.began))
	}
	w.show(w.step, stage, "%s %s.", capital(w.step.String()), words)
}
