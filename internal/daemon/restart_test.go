package daemon_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/testtool"
)

// playWithState starts a daemon that has a state directory, and has seen its cluster healthy.
func playWithState(t *testing.T, story func(*rig)) {
	t.Parallel()
	play(t, func(r *rig) {
		r.options.Config.StateDir = r.TempDir()
		r.start()
		time.Sleep(3 * time.Second)
		story(r)
	})
}

func (r *rig) restart(downFor time.Duration) {
	r.stop()
	time.Sleep(downFor)
	r.start()
}

func (r *rig) wantPageThroughout(span time.Duration, alert string) {
	r.Helper()
	for end := time.Now().Add(span); time.Now().Before(end) && !r.Failed(); time.Sleep(500 * time.Millisecond) {
		r.want("/api/v1/page", http.StatusServiceUnavailable, alert)
	}
}

func TestARestartInATotalOutageEndsNoPage(t *testing.T) {
	playWithState(t, func(r *rig) {
		r.Do(everyBroker((*sim.Cluster).Freeze))
		time.Sleep(10 * time.Minute)
		r.restart(time.Minute)
		r.wantPageThroughout(30*time.Second, "RollcallBlind")

		r.Do(everyBroker((*sim.Cluster).Kill))
		r.Do(everyBroker((*sim.Cluster).Start))
		time.Sleep(5 * time.Minute)
		r.restart(0)
		r.want("/api/v1/page", http.StatusOK)
	})
}

func TestBlindnessAddsUpOverACrashLoop(t *testing.T) {
	playWithState(t, func(r *rig) {
		r.Do(everyBroker((*sim.Cluster).Kill))
		for range 3 {
			time.Sleep(37 * time.Second)
			r.want("/api/v1/page", http.StatusOK)
			r.restart(10 * time.Second)
		}
		time.Sleep(37 * time.Second)
		r.want("/api/v1/page", http.StatusServiceUnavailable, "RollcallBlind")
	})
}

func TestOldBlindnessIsForgotten(t *testing.T) {
	playWithState(t, func(r *rig) {
		r.Do(everyBroker((*sim.Cluster).Kill))
		time.Sleep(3 * time.Minute)
		r.want("/api/v1/page", http.StatusServiceUnavailable, "RollcallBlind")
		r.restart(6 * time.Minute)
		time.Sleep(time.Minute)
		r.want("/api/v1/page", http.StatusOK)
	})
}

func TestAnIncidentIsDueBeforeTheFirstRound(t *testing.T) {
	playWithState(t, func(r *rig) {
		r.Do(func(c *sim.Cluster) { c.Stop(1); c.Stop(2) })
		r.after(30*time.Second, everyBroker((*sim.Cluster).CutPath))
		r.restart(time.Second)
		r.wantPageThroughout(20*time.Second, "under_min_isr")
	})
}

func TestBlindnessOfVersion1IsReadAndATornFileIsLeft(t *testing.T) {
	t.Parallel()
	play(t, func(r *rig) {
		r.options.Config.StateDir = r.TempDir()
		testtool.Must(r, os.CopyFS(r.options.Config.StateDir, os.DirFS("../state/store/testdata/v1-blindness")))
		r.Do(everyBroker((*sim.Cluster).Kill))
		r.start()
		r.wantPageThroughout(2*time.Minute, "RollcallBlind")
		r.want("/api/v1/status", http.StatusOK, "unusable_file", "blindness.json")
		if torn := testtool.ReadFile(r, filepath.Join(r.options.Config.StateDir, "blindness.json")); torn != `{"format":"rollc` {
			r.Errorf("the torn file has become %s", torn)
		}
	})
}
