package monitor

import (
	"context"
	"time"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/monitor/gate"
)

const (
	briefConfirm = 2 * time.Second
	// briefUnreachable outlasts a KRaft session, so a crash is still named a crash.
	briefUnreachable = 10 * time.Second
	briefLimit       = 15 * time.Second
	// lookLasts is how old the slower evidence may grow before Refresh renews it too.
	lookLasts = 30 * time.Second
)

// Brief is a Poller for a command run by hand. Its first round waits for every
// kind of evidence, and it shortens the waits that a person cannot sit out.
// It runs no source, and the collector remains the caller's to close.
func Brief(c *collector.Collector, cfg detector.Config, sources ...Source) *Poller {
	cfg.Confirm = min(cfg.Confirm, briefConfirm)
	cfg.UnreachableBudget = min(cfg.UnreachableBudget, briefUnreachable)
	return Attended(c, cfg, sources...)
}

// Attended is Brief with every budget left as the daemon has it, for a command that stays to watch a restart.
func Attended(c *collector.Collector, cfg detector.Config, sources ...Source) *Poller {
	return &Poller{collector: c, sources: sources, thorough: true, step: detector.New(cfg).Step}
}

// Settle watches until the verdict can be trusted, or for as long as a person
// would wait. In its first round a frozen broker, a lost quorum and harm not
// yet confirmed all pass for health.
func (p *Poller) Settle(ctx context.Context) (gate.Round, error) {
	round, err := p.Next(ctx)
	for limit := time.Now().Add(briefLimit); err == nil && !settled(round) && time.Now().Before(limit); {
		p.Refresh()
		round, err = p.Next(ctx)
	}
	return round, err
}

func settled(r gate.Round) bool {
	return r.Blind != nil || len(r.Pending) == 0 && len(r.Unexplained()) == 0
}
