// Package tuning fits the Go runtime to a daemon that wakes once a second for a few milliseconds.
package tuning

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Between collections the heap may grow by the headroom, within these percentages of what is live.
// With one percentage, a small heap is collected every few seconds or a large one doubles.
const (
	clusterHeadroom, fleetHeadroom = 10 << 20, 32 << 20
	leastPercent, defaultPercent   = 40, 100
)

// Apply leaves alone whatever the environment sets. It holds until ctx ends.
//
// One cluster gets one processor: waking a second costs more than the work
// that it would share. A fleet keeps them all, so that a busy cluster delays no other.
func Apply(ctx context.Context, environ map[string]string, fleet bool) {
	if environ["GOGC"] == "" && environ["GOMEMLIMIT"] == "" {
		headroom := uint64(clusterHeadroom)
		if fleet {
			headroom = fleetHeadroom
		}
		paceCollections(ctx, headroom)
	}
	if environ["GOMAXPROCS"] == "" && !fleet {
		runtime.GOMAXPROCS(1)
		context.AfterFunc(ctx, runtime.SetDefaultGOMAXPROCS)
	}
}

// paceCollections runs again after each collection.
func paceCollections(ctx context.Context, headroom uint64) {
	if ctx.Err() != nil {
		debug.SetGCPercent(defaultPercent)
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * headroom / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(percent, leastPercent), defaultPercent)))
	runtime.AddCleanup(new(*byte), func(headroom uint64) { paceCollections(ctx, headroom) }, headroom)
}
