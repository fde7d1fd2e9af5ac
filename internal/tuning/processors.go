package tuning

import (
	"context"
	"runtime"
	"syscall"
	"time"
)

const (
	// A second is busy if it takes more CPU than this.
	busyCPU = 2 * time.Second / 3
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
func followLoad(ctx context.Context, cpu func() time.Duration, use func(all bool)) {
	defer use(true)
	seconds := time.Tick(time.Second)
	for before, left := cpu(), startSeconds; ; {
		select {
		case <-ctx.Done():
			return
		case <-seconds:
		}
		now, had := cpu(), left > 0
		if left = max(left-1, 0); now-before > busyCPU {
			left = calmSeconds
		}
		if before = now; had != (left > 0) {
			use(!had)
		}
	}
}

func processCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
