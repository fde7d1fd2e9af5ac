package collector

import (
	"testing"
	"time"

	"rollcall/detector"
)

func TestClockStep(t *testing.T) {
	for wall, want := range map[time.Duration]time.Duration{
		time.Second + 400*time.Microsecond:         0,
		time.Hour + time.Second + time.Microsecond: time.Hour,
		-time.Minute: -61 * time.Second,
	} {
		if got := clockStep(wall, time.Second); got != want {
			t.Errorf("the wall clock moved %v in a second: got %v, want %v", wall, got, want)
		}
	}
}

// FuzzPlacement wants a placement to be whole or empty, so that no replica passes for an observer by accident.
func FuzzPlacement(f *testing.F) {
	f.Add(`{"version":2,"replicas":[{"count":2,"constraints":{"rack":"a"}}],"observers":[{"count":1,"constraints":{"rack":"b"}}]}`)
	f.Add(`{"replicas":[{"count":-1}],"observers":[{"count":1}]}`)
	f.Add(`{"observers":[{"count":1}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		p := parsePlacement(text)
		if len(p.Synchronous) == 0 && len(p.Observers) > 0 {
			t.Fatalf("observers alone: %+v", p)
		}
		for _, rule := range append(p.Synchronous, p.Observers...) {
			if rule.Count < 1 || rule.Count > detector.MaxReplicas {
				t.Fatalf("a count of %d", rule.Count)
			}
		}
	})
}
