package tuning

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// settlesAt collects until GOGC has the value: it is set on the runtime's own goroutine, some time after a collection.
func settlesAt(t *testing.T, want uint64) {
	t.Helper()
	percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for range 1000 {
		runtime.GC()
		if metrics.Read(percent); percent[0].Value.Uint64() == want {
			return
		}
	}
	t.Fatalf("GOGC is %d, want %d", percent[0].Value.Uint64(), want)
}

func TestProcessors(t *testing.T) {
	runtime.GOMAXPROCS(3)
	Apply(t.Context(), map[string]string{"GOGC": "100", "GOMAXPROCS": "3"}, false)
	if n := runtime.GOMAXPROCS(0); n != 3 {
		t.Errorf("a daemon that was given 3 has %d", n)
	}
	Apply(t.Context(), map[string]string{"GOGC": "100"}, false)
	if n := runtime.GOMAXPROCS(0); n != 1 {
		t.Errorf("one cluster has %d", n)
	}
}

func TestAFleetHasEveryProcessorWhileItIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var used atomic.Int64
		var all atomic.Bool
		all.Store(true)
		go followLoad(t.Context(), func() time.Duration { return time.Duration(used.Load()) }, all.Store)
		for i, step := range []struct {
			seconds int
			cpu     time.Duration // in each
			all     bool
		}{
			{4, 0, true},
			{1, 0, false},
			{100, 600 * time.Millisecond, false},
			{1, 700 * time.Millisecond, true},
			{59, 0, true},
			{1, 2 * time.Second, true},
			{59, 0, true},
			{1, 0, false},
		} {
			for range step.seconds {
				synctest.Wait()
				used.Add(int64(step.cpu))
				time.Sleep(time.Second)
			}
			if synctest.Wait(); all.Load() != step.all {
				t.Fatalf("after step %d, it has every processor: %t", i, all.Load())
			}
		}
	})
}

func TestProcessCPUGrowsWithWork(t *testing.T) {
	before := processCPU()
	for range 1000 {
		if runtime.GC(); processCPU() > before {
			return
		}
	}
	t.Errorf("it stays at %v", before)
}

func TestCollectionsFollowTheHeap(t *testing.T) {
	Apply(t.Context(), map[string]string{"GOMAXPROCS": "3"}, true)
	large := make([]byte, fleetPace.budget)
	settlesAt(t, 40)
	runtime.KeepAlive(large)
	settlesAt(t, defaultPercent)
}
