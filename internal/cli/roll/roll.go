// Package roll restarts brokers one at a time: each once the gate allows it,
// and the next only when this one has been seen to go and come back.
package roll

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/monitor/gate"
	"rollcall/internal/report"
)

// Options are what the user asked for.
type Options struct {
	Command Command
	// Brokers are ids or hosts. None means every broker.
	Brokers []string
	// Wait limits each wait for the gate or for a broker's return, and Timeout each run of the command.
	Wait, Timeout time.Duration
	// Stable is how long each of the gate's yeses must last.
	Stable                          time.Duration
	AllowFragile, DryRun, FromStart bool
}

// A Cluster is how a roll sees Kafka.
type Cluster struct {
	gate.Rounds
	// ReadMetadata has the next round read it. Unlike Refresh, it never makes that round a long one.
	ReadMetadata func()
	Dialer       collector.Dialer
}

// A Roll runs once.
type Roll struct {
	Options
	Cluster     Cluster
	Exec        func(ctx context.Context, line string, t Target) error
	ProgressDir string
	Display     *Display
	// Out gets the plan of a dry run, and the summary.
	Out io.Writer

	progress *progress
	file     progressFile
	latest   gate.Round
	// clock is the figure to which the passing time is added, if any.
	clock *detector.Seconds
	// roundAt is when the latest round came.
	roundAt time.Time
}

// A StopError is a roll that the cluster or the command has stopped. Any other error is a failure to tell.
type StopError struct{ why string }

func (e *StopError) Error() string { return e.why }

func stopf(format string, args ...any) error { return &StopError{fmt.Sprintf(format, args...)} }

// Run rolls the cluster, and prints a summary once it has begun, however it ends.
func (r *Roll) Run(ctx context.Context) error {
	first, err := r.Cluster.Next(ctx)
	if err != nil {
		return err
	}
	if first.Blind != nil {
		return errors.New(report.CannotSee(*first.Blind))
	}
	r.latest, r.roundAt, r.file = first, time.Now(), progressFileOf(r.ProgressDir, first.ClusterID)
	if !r.DryRun {
		unlock, err := r.file.lock()
		if err != nil {
			return err
		}
		defer unlock() //nolint:errcheck // exiting releases it too
	}
	if err := r.plan(); err != nil {
		return err
	}
	if r.DryRun {
		r.printPlan()
	}
	if err := r.progress.Steps.lastingObstacle(first.Assessment, r.AllowFragile); err != nil || r.DryRun {
		return err
	}

	err = r.restartAll(ctx)
	r.Display.clear()
	var kept error
	if err == nil {
		kept = r.file.remove()
	} else if r.hasBegun() {
		kept = r.file.save(r.progress)
	}
	r.printSummary(err == nil)
	return errors.Join(err, kept)
}

// hasBegun is false until a command has been run. Until then, another roll's progress is left as it is.
func (r *Roll) hasBegun() bool { return len(r.progress.Steps.in(pending)) < len(r.progress.Steps) }

// plan chooses the brokers, takes up an earlier run of the same roll, and sees that the command suits each.
func (r *Roll) plan() (err error) {
	earlier := &progress{}
	if !r.FromStart {
		if earlier, err = r.file.load(); err != nil {
			return err
		}
	}
	r.progress = &progress{Version: progressVersion, ClusterID: r.latest.ClusterID, Command: hash(string(r.Command))}
	if r.progress.Steps, err = choose(r.Brokers, r.latest.Assessment, earlier.Steps); err != nil {
		return err
	}
	restarted := "no broker"
	if ids := earlier.Steps.in(gone, done).ids(); len(ids) > 0 {
		restarted = report.Brokers(ids)
	}
	switch difference := r.progress.differsFrom(earlier); {
	case len(earlier.Steps) == 0:
	case difference != "":
		r.Display.say("Starting afresh: the unfinished roll, which restarted %s, %s. To leave brokers out, name the others.", restarted, difference)
	default:
		r.progress = earlier
		r.Display.say("Resuming the roll that stopped %s ago, having restarted %s. --from-start would begin again.", report.Duration(time.Since(earlier.Saved)), restarted)
	}
	for _, s := range r.progress.Steps.in(pending, started) {
		if _, err := r.commandFor(s); err != nil {
			return err
		}
	}
	return nil
}

// commandFor goes by the latest address: a broker may have moved since the roll began.
func (r *Roll) commandFor(s *step) (string, error) {
	if b, _ := brokerIn(r.latest.Assessment, s.ID); b.Host != "" {
		s.Target = targetOf(b)
	}
	return r.Command.expand(s.Target)
}

func (r *Roll) restartAll(ctx context.Context) error {
	r.Display.say("%s", r.describeOrder())
	for {
		left := r.progress.Steps.left(r.latest.Assessment)
		if len(left) == 0 {
			r.clock = nil
			return r.awaitGate(ctx, nil)
		}
		s := left[0]
		if s.Phase != gone {
			r.clock = &s.Waited
			if err := r.awaitGate(ctx, s); err != nil {
				return err
			}
			if r.progress.Steps.left(r.latest.Assessment)[0] != s {
				r.Display.say("The order has changed. %s", r.describeOrder())
				continue
			}
		}
		if err := r.restart(ctx, s); err != nil {
			return err
		}
	}
}

// awaitGate waits until a node is safe to restart or, without one, until the cluster is whole.
func (r *Roll) awaitGate(ctx context.Context, s *step) error {
	g := gate.Gate{Question: gate.Question{AllowFragile: r.AllowFragile}, Wait: r.Wait, Stable: r.Stable}
	goal := "the cluster is whole"
	if s != nil {
		g.Broker, goal = &s.ID, s.String()+" is safe to restart"
	}
	g.Progress = func(result gate.Result, lasted time.Duration) {
		if result.Answer == detector.Yes {
			r.show(s, "stable", "%s, and has been for %s of %s.", capital(goal), report.Duration(lasted), report.Duration(r.Stable))
		} else {
			r.show(s, "gate", "Waiting until %s. %s", goal, sentences(result.Obstacles))
		}
	}
	for {
		result, err := g.Run(ctx, watchedRounds{r})
		switch {
		case err != nil:
			return err
		case result.Answer == detector.No:
			return stopf("gave up after %s of waiting until %s. %s", report.Duration(r.Wait), goal, sentences(result.Obstacles))
		case result.Answer == detector.CannotTell:
			return fmt.Errorf("cannot tell whether %s. %s", goal, sentences(result.Obstacles))
		case incidentIsPending(r.latest.Assessment):
			continue // the confirm time settles it, one way or the other
		}
		for _, warning := range result.Warnings {
			r.Display.sayOnce("Warning: " + warning.Sentence)
		}
		for _, caveat := range result.Caveats {
			r.Display.sayOnce(caveat)
		}
		return nil
	}
}

func incidentIsPending(a *detector.Assessment) bool {
	return a.Escalation != nil && slices.ContainsFunc(a.Pending, func(f detector.Finding) bool { return f.Reason == a.Escalation.Reason })
}

// watchedRounds lets the gate wait without an incident going unnoticed.
type watchedRounds struct{ roll *Roll }

func (w watchedRounds) Refresh() { w.roll.Cluster.Refresh() }

func (w watchedRounds) Next(ctx context.Context) (gate.Round, error) {
	err := w.roll.next(ctx)
	return w.roll.latest, err
}

// next takes every round of the roll. It fails when the roll must not go on.
func (r *Roll) next(ctx context.Context) error {
	round, err := r.Cluster.Next(ctx)
	if err != nil {
		return err
	}
	elapsed := detector.Seconds(time.Since(r.roundAt).Seconds())
	r.latest, r.roundAt = round, time.Now()
	if r.clock != nil {
		*r.clock += elapsed
	}
	r.progress.Harm.note(round.Cluster, elapsed)
	switch {
	case round.Verdict == detector.Incident:
		return stopf("there is an incident (%s). %s", round.Reasons[0].Reason, round.Reasons[0].Sentence)
	case round.Holds(detector.ClusterIDChanged):
		return stopf("another cluster answers, with the id %q", round.ClusterID)
	}
	return nil
}

// show tells how a step is going, or without one the last wait. A log gets a line when the stage changes.
func (r *Roll) show(s *step, stage, format string, args ...any) {
	position := r.progress.Steps.position()
	r.Display.status(position+stage, fmt.Sprintf("[%s%s] ", position, r.timeLeft(s))+fmt.Sprintf(format, args...))
}

// timeLeft takes each restart to come for the mean of those done. Before the first it is empty.
func (r *Roll) timeLeft(current *step) string {
	finished := r.progress.Steps.in(done)
	if len(finished) == 0 || current == nil {
		return ""
	}
	var sum time.Duration
	for _, s := range finished {
		sum += s.total()
	}
	mean, later := sum/time.Duration(len(finished)), len(r.progress.Steps)-len(finished)-1
	b, _ := brokerIn(r.latest.Assessment, current.ID)
	left := max(mean-current.total(), b.CatchupEstimate.Duration(), time.Second) + time.Duration(later)*mean + r.Stable
	return ", about " + report.Duration(left) + " left"
}
