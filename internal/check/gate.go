package check

import (
	"context"
	"slices"
	"time"

	"rollcall/detector"
	"rollcall/internal/report"
	"rollcall/internal/watch"
)

const (
	// stopDelay is how long a broker that was told to stop can go on looking
	// well. A yes rests on evidence asked for at least so long after the question.
	stopDelay = 1500 * time.Millisecond
	// patience is how long to wait for fresh evidence.
	patience = 10 * time.Second
)

// A Gate puts a question until it has an answer.
type Gate struct {
	Question
	KafkaCluster string
	// Wait is how long to go on asking while the answer is not yes.
	Wait time.Duration
	// Stable is how long a yes must last. One that has begun when Wait runs
	// out is watched to its end.
	Stable time.Duration
	// Progress, if set, hears each answer that is not the last, and for a yes
	// how long it has lasted.
	Progress func(result Result, lasted time.Duration)
}

// Rounds is a watch.Watcher, or something that follows one.
type Rounds interface {
	Next(context.Context) (watch.Round, error)
	Refresh()
}

// Run fails only when ctx ends.
func (g Gate) Run(ctx context.Context, rounds Rounds) (Result, error) {
	asked := time.Now()
	var yesSpell, staleSpell spell
	for {
		round, err := rounds.Next(ctx)
		if err != nil {
			return Result{}, err
		}
		result := g.ask(round.Assessment)
		result.KafkaCluster = g.KafkaCluster

		// A no needs no second look, and blindness allows none.
		doubt, stale := detector.Clearance{}, false
		if result.Answer != detector.No && round.Cluster != nil {
			rounds.Refresh()
			doubt, stale = doubtAbout(round, result.Broker, asked.Add(stopDelay))
		}
		if staleFor := staleSpell.extend(stale); stale && staleFor < patience {
			continue
		}
		if stale && result.Answer == detector.Yes {
			result.Clearance = doubt
		}

		lasted := yesSpell.extend(result.Answer == detector.Yes)
		if g.isFinal(result, time.Since(asked), lasted) {
			return result, nil
		}
		if g.Progress != nil {
			g.Progress(result, lasted)
		}
	}
}

func (g Gate) isFinal(result Result, waited, lasted time.Duration) bool {
	if result.Answer == detector.Yes {
		return lasted >= g.Stable
	}
	return waited >= g.Wait
}

// A spell is an unbroken run of rounds in which something holds.
type spell struct{ since time.Time }

// extend returns how long the spell has lasted.
func (s *spell) extend(holds bool) time.Duration {
	if !holds {
		s.since = time.Time{}
		return 0
	}
	if s.since.IsZero() {
		s.since = time.Now()
	}
	return time.Since(s.since)
}

// doubtAbout says why a round is too stale for a yes, if it is. The broker in
// question may be in any state: a restart is often the cure.
func doubtAbout(round watch.Round, target *detector.BrokerID, notBefore time.Time) (doubt detector.Clearance, stale bool) {
	others := slices.DeleteFunc(slices.Clone(round.Doubtful), func(id detector.BrokerID) bool { return target != nil && id == *target })
	switch {
	case len(others) > 0:
		return cannotTell(others, "No fresh sign of life from "+report.Brokers(others)+": no answer, or a metadata offset that stands still. Check the controller quorum."), true
	case round.AsOf.Before(notBefore) || time.Since(round.AsOf) > patience:
		return cannotTell(nil, "The cluster has given no Metadata that is new enough to rely on."), true
	}
	return doubt, false
}
