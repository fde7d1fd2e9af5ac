package tuning

import (
	"runtime"
	"runtime/metrics"
	"testing"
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
	Apply(t.Context(), map[string]string{"GOGC": "100"}, true)
	Apply(t.Context(), map[string]string{"GOGC": "100", "GOMAXPROCS": "3"}, false)
	if n := runtime.GOMAXPROCS(0); n != 3 {
		t.Errorf("a fleet, or a daemon that was given 3, has %d", n)
	}
	Apply(t.Context(), map[string]string{"GOGC": "100"}, false)
	if n := runtime.GOMAXPROCS(0); n != 1 {
		t.Errorf("one cluster has %d", n)
	}
}

func TestCollectionsFollowTheHeap(t *testing.T) {
	Apply(t.Context(), nil, true)
	large := make([]byte, fleetPace.budget)
	settlesAt(t, 40)
	runtime.KeepAlive(large)
	settlesAt(t, defaultPercent)
}
