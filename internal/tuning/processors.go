package tuning

import (
	"context"
	"runtime"
	"runtime/metrics"
	"syscall"
	"time"
)

const (
	// A second is busy if it takes more CPU than this, or if a goroutine waits so
	// long for its turn: on a crowded host, one thread never gets that much CPU.
	busyCPU, longWait = 2 * time.Second / 3, 100 * time.Millisecond
	// A fleet keeps every processor for so many seconds after it starts, and after a busy one.
	startSeconds, calmSeconds = 5, 60
)

func useProcessors(all bool) {
	if all {
		runtime.SetDefaultGOMAXPROCS()
	} else {
		runtime.GOMAXPROCS(1)
	}
}

// followLoad begins and ends with every processor. Until it sees that one is too few,
// the scheduler still takes that one from a busy cluster every 10 ms.
func followLoad(ctx context.Context, read func() load, use func(all bool)) {
	defer use(true)
	seconds := time.Tick(time.Second)
	for before, left := read(), startSeconds; ; {
		select {
		case <-ctx.Done():
			return
		case <-seconds:
		}
		now, had := read(), left > 0
		if left = max(left-1, 0); now.cpu-before.cpu > busyCPU || now.longWaits > before.longWaits {
			left = calmSeconds
		}
		if before = now; had != (left > 0) {
			use(!had)
		}
	}
}

// A load counts from the start of the process.
type load struct {
	cpu       time.Duration
	longWaits uint64
}

func readLoad() load {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	l := load{cpu: time.Duration(usage.Utime.Nano() + usage.Stime.Nano())}
	sample := []metrics.Sample{{Name: "/sched/latencies:seconds"}}
	metrics.Read(sample)
	waits := sample[0].Value.Float64Histogram()
	for i, count := range waits.Counts {
		if waits.Buckets[i] >= longWait.Seconds() {
			l.longWaits += count
		}
	}
	return l
}
