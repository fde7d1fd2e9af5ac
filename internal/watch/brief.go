package watch

import (
	"context"
	"time"

	"rollcall/collector"
	"rollcall/detector"
)

const (
	briefConfirm = 2 * time.Second
	// briefUnreachable outlasts a KRaft session, so a crash is still named a crash.
	briefUnreachable = 10 * time.Second
	briefLimit       = 15 * time.Second
	// lookLasts is how old the slower evidence may grow before Refresh renews it too.
	lookLasts = 30 * time.Second
)

// Brief is a Watcher for a command run by hand. Its first round waits for every
// kind of evidence, and it shortens the waits that a person cannot sit out.
func Brief(c *collector.Collector, cfg detector.Config, msk *detector.MSK) *Watcher {
	cfg.Confirm = min(cfg.Confirm, briefConfirm)
	cfg.UnreachableBudget = min(cfg.UnreachableBudget, briefUnreachable)
	d := detector.New(cfg)
	return &Watcher{collector: c, thorough: true, judge: func(o detector.Observation) *detector.Assessment {
		o.MSK = msk
		return d.Step(o)
	}}
}

// Settle watches until the verdict can be trusted, or for as long as a person
// would wait. In its first round a frozen broker, a lost quorum and harm not
// yet confirmed all pass for health.
func (w *Watcher) Settle(ctx context.Context) (Round, error) {
	round, err := w.Next(ctx)
	for limit := time.Now().Add(briefLimit); err == nil && !round.settled() && time.Now().Before(limit); {
		w.Refresh()
		round, err = w.Next(ctx)
	}
	return round, err
}

func (r Round) settled() bool {
	return r.Blind != nil || len(r.Pending) == 0 && len(r.Unexplained()) == 0
}

// Unexplained lists the doubtful brokers, unless a reason already says what is
// wrong. Where there are any, the cluster may be worse off than the verdict.
func (r Round) Unexplained() []detector.BrokerID {
	if r.Holds(detector.BrokerUnreachable) || r.Holds(detector.NoController) || r.Holds(detector.MetadataDiverged) {
		return nil
	}
	return r.Doubtful
}
