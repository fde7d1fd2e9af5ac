// Package tuning fits the Go runtime to a daemon that wakes once a second for a few milliseconds.
package tuning

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const defaultPercent = 100

// A pace lets the heap double between collections while it then stays within the budget, and grow by less
// after that. With one percentage, a small heap is collected every few seconds or a large one doubles.
type pace struct{ budget, leastPercent int }

var (
	// A large cluster's heap is mostly arrays without pointers, which cost nothing to mark.
	clusterPace = pace{budget: 20 << 20, leastPercent: 20}
	fleetPace   = pace{budget: 72 << 20, leastPercent: 40}
)

// Apply leaves alone whatever the environment sets. It holds until ctx ends.
//
// One cluster gets one processor: waking a second costs more than the work
// that it would share. A fleet keeps them all, so that a busy cluster delays no other.
func Apply(ctx context.Context, environ map[string]string, fleet bool) {
	if environ["GOGC"] == "" && environ["GOMEMLIMIT"] == "" {
		p := clusterPace
		if fleet {
			p = fleetPace
		}
		p.keep(ctx)
	}
	switch {
	case environ["GOMAXPROCS"] != "":
	case fleet:
		go followLoad(ctx, readLoad, useProcessors)
	default:
		useProcessors(false)
		context.AfterFunc(ctx, runtime.SetDefaultGOMAXPROCS)
	}
}

// keep runs again after each collection.
func (p pace) keep(ctx context.Context) {
	if ctx.Err() != nil {
		debug.SetGCPercent(defaultPercent)
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(float64(sample[0].Value.Uint64()), 1)
	debug.SetGCPercent(max(int(min(100*(float64(p.budget)/live-1), defaultPercent)), p.leastPercent))
	runtime.AddCleanup(new(*byte), p.keep, ctx)
}
