// Package control_test gives the maintenance and suppress commands to running daemons.
package control_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"rollcall/internal/sim"
	. "rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

const (
	token = "open-sesame"
	// patience is for what comes in its own time.
	patience = time.Minute
)

// A site is two instances that watch one cluster.
type site struct{ a, b *Daemon }

func simulate(t *testing.T, spec sim.Spec) (server *sim.Server, brokers string) {
	spec.Racks, spec.Topics = []string{"az-a", "az-b", "az-c"}, append(spec.Topics, sim.Topic{Name: "orders", Partitions: 6})
	server, err := sim.Serve(sim.New(spec), sim.Options{})
	testtool.Must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return server, strings.Join(server.Addrs(), ",")
}

func newSite(t *testing.T, brokers string, budgets Settings) site {
	instance := func() *Daemon {
		settings := Settings{"ROLLCALL_BROKERS": brokers, "ROLLCALL_CLUSTER_NAME": "prod", "ROLLCALL_ADMIN_TOKEN": token, "ROLLCALL_STATE_DIR": t.TempDir()}
		maps.Copy(settings, budgets)
		d := New(t, settings)
		d.Eventually(t, d.Start(t), patience, Verdict("healthy"))
		return d
	}
	return site{instance(), instance()}
}

// run gives a command as an operator would, who has no setting for Kafka.
func (s site) run(t *testing.T, line string, exitCode int, phrases ...string) Result {
	t.Helper()
	return run(t, Settings{"ROLLCALL_DAEMONS": s.a.Addr + ",http://" + s.b.Addr + "/", "ROLLCALL_ADMIN_TOKEN": token}, line, exitCode, phrases...)
}

func run(t *testing.T, settings Settings, line string, exitCode int, phrases ...string) Result {
	t.Helper()
	result := Run(t, settings, strings.Fields(line)...)
	t.Logf("rollcall %s: %v", line, result)
	if result.ExitCode != exitCode || strings.Contains(result.String(), token) {
		t.Errorf("rollcall %s: want exit %d, and no token", line, exitCode)
	}
	for _, phrase := range phrases {
		if !strings.Contains(result.String(), phrase) {
			t.Errorf("rollcall %s: want %q", line, phrase)
		}
	}
	return result
}

// wantNow scrapes at once: when a command returns, its effect must show.
func (s site) wantNow(t *testing.T, conditions ...Condition) {
	t.Helper()
	wantNow(t, s.a, conditions...)
	wantNow(t, s.b, conditions...)
}

func wantNow(t *testing.T, d *Daemon, conditions ...Condition) {
	t.Helper()
	if sample, want := d.Now(t), All(conditions...); !want.Holds(sample) {
		t.Errorf("%v: want %s at once, got %v", d, want.Name, sample)
	}
}

func declared(broker, reason string) Condition {
	return Metric("rollcall_maintenance_end_timestamp_seconds", "broker", broker, "reason", reason).Present()
}

func switchedOff() Condition {
	return All(Metric("rollcall_suppress_off_end_timestamp_seconds").Present(), Vetoing(), Not(Suppressing()))
}
