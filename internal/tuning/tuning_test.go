package tuning

import (
	"runtime"
	"runtime/metrics"
	"sync"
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
		var waits atomic.Uint64
		var all atomic.Bool
		all.Store(true)
		go followLoad(t.Context(), func() load { return load{time.Duration(used.Load()), waits.Load()} }, all.Store)
		for i, step := range []struct {
			seconds int
			each    load
			all     bool
		}{
			{4, load{}, true},
			{1, load{}, false},
			{100, load{cpu: 600 * time.Millisecond}, false},
			{1, load{cpu: 700 * time.Millisecond}, true},
			{59, load{}, true},
			{1, load{cpu: 2 * time.Second}, true},
			{59, load{}, true},
			{1, load{}, false},
			{1, load{longWaits: 1}, true},
			{60, load{}, false},
		} {
			for range step.seconds {
				synctest.Wait()
				used.Add(int64(step.each.cpu))
				waits.Add(step.each.longWaits)
				time.Sleep(time.Second)
			}
			if synctest.Wait(); all.Load() != step.all {
				t.Fatalf("after step %d, it has every processor: %t", i, all.Load())
			}
		}
	})
}

func TestLoadShowsACrowdedProcessor(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	before := readLoad()
	shown := func() bool { now := readLoad(); return now.cpu > before.cpu && now.longWaits > before.longWaits }
	var crowd sync.WaitGroup
	var over atomic.Bool
	for range 30 { // each has the processor for 10 ms at a time
		crowd.Go(func() {
			for !over.Load() {
				continue
			}
		})
	}
	for i := 0; i < 100 && !shown(); i++ {
		runtime.Gosched()
	}
	over.Store(true)
	if crowd.Wait(); !shown() {
		t.Errorf("it went from %v to %v", before, readLoad())
	}
}

func TestCollectionsFollowTheHeap(t *testing.T) {
	Apply(t.Context(), map[string]string{"GOMAXPROCS": "3"}, true)
	large := make([]byte, fleetPace.budget)
	settlesAt(t, 40)
	runtime.KeepAlive(large)
	settlesAt(t, defaultPercent)
}
