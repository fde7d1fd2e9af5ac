//go:build more

package control_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rollcall/internal/sim"
	"rollcall/internal/state/recording"
	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/kafkatest"
	"rollcall/internal/testkit/promtest"
	. "rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

const (
	restartBudget = 10 * time.Second
	suppressLimit = 15 * time.Second
	// promptly is a confirm time, and some rounds on a busy machine.
	promptly = 10 * time.Second
)

func budgets() Settings {
	return Settings{
		"ROLLCALL_RESTART_BUDGET": restartBudget.String(), "ROLLCALL_SUPPRESS_LIMIT": suppressLimit.String(),
		"ROLLCALL_CONFIRM": "3s", "ROLLCALL_POLL_INTERVAL": "1s",
	}
}

// hands do to a broker what a story asks, on either kind of cluster.
type hands struct{ stop, start, kill func(broker int) }

func onSimulator(server *sim.Server) hands {
	do := func(f func(*sim.Cluster, int32)) func(int) {
		return func(id int) { server.Do(func(c *sim.Cluster) { f(c, int32(id)) }) }
	}
	return hands{do((*sim.Cluster).Stop), do((*sim.Cluster).Start), do((*sim.Cluster).Kill)}
}

func (s site) eventually(t *testing.T, mark time.Time, within time.Duration, conditions ...Condition) time.Time {
	t.Helper()
	s.a.Eventually(t, mark, within, conditions...)
	s.b.Eventually(t, mark, within, conditions...)
	return time.Now()
}

func (s site) throughout(t *testing.T, from time.Time, length time.Duration, conditions ...Condition) {
	t.Helper()
	s.a.Throughout(t, from, from.Add(length), conditions...)
	s.b.Throughout(t, from, from.Add(length), conditions...)
}

func TestMoreSimulatedDiskSwap(t *testing.T) {
	t.Parallel()
	server, brokers := simulate(t, sim.Spec{})
	diskSwap(t, newSite(t, brokers, budgets()), onSimulator(server))
}

func TestMoreRealDiskSwap(t *testing.T) {
	t.Parallel()
	Binary(t)
	kafka := kafkatest.Start(t, kafkatest.Options{Racks: []string{"az-a", "az-b", "az-c"}})
	kafka.CreateTopic(t, kafkatest.Topic{Name: "orders", Replicas: kafkatest.Spread(6, 1, 2, 3), MinISR: 2})
	diskSwap(t, newSite(t, kafka.Bootstrap(), budgets()), hands{
		stop:  func(id int) { kafka.Broker(id).Stop(t) },
		start: func(id int) { kafka.Broker(id).Start(t) },
		kill:  func(id int) { kafka.Broker(id).Kill(t) },
	})
}

func diskSwap(t *testing.T, s site, brokers hands) {
	const start = "maintenance start --broker 2 --reason disk-swap --for "
	quiet := All(Verdict("maintenance"), Suppressing(), Not(Vetoing()), declared("2", "disk-swap"))

	t.Log("declared before the stop, it outlasts the budget and the suppress limit")
	s.run(t, start+"1h", 0)
	brokers.stop(2)
	away := s.eventually(t, time.Now(), promptly, BrokerState(2, "away"))
	s.throughout(t, away, suppressLimit+5*time.Second, quiet)
	s.run(t, "status", 0, "MAINTENANCE", "Pager: in 5", "disk-swap", "Broker 2: away for")

	t.Log("it survives kill -9, and a clean restart")
	s.a.Kill(t)
	restarted := s.a.Start(t)
	s.a.Eventually(t, restarted, promptly, quiet)
	s.b.Stop(t)
	back := s.b.Start(t)
	s.b.Eventually(t, back, promptly, quiet)
	s.a.Never(t, restarted, Verdict("incident"), Vetoing())
	s.b.Never(t, back, Verdict("incident"), Vetoing())

	t.Log("the off switch works at one instance, and expires")
	s.run(t, "suppress off --for 6s --daemon "+s.a.Addr, 0)
	wantNow(t, s.a, switchedOff(), Verdict("maintenance"))
	s.eventually(t, time.Now(), promptly, quiet)

	t.Log("the page comes when it runs out")
	shortened := time.Now()
	s.run(t, start+"8s", 0, "It replaces")
	s.throughout(t, shortened, 7*time.Second, quiet)
	s.eventually(t, shortened, 8*time.Second+promptly, Verdict("incident"), Reason("broker_overdue"), Not(Suppressing()))

	t.Log("declared after the page, it closes it")
	s.run(t, start+"1h", 0)
	s.wantNow(t, Not(Reason("broker_overdue")))
	s.throughout(t, s.eventually(t, time.Now(), promptly, quiet), 3*time.Second, quiet)

	t.Log("a second broker, and the harm that it does, still page")
	brokers.stop(3)
	s.eventually(t, time.Now(), 2*promptly, Verdict("incident"), Reason("multiple_brokers_down"), Reason("under_min_isr"), Not(Suppressing()))
	brokers.start(3)
	brokers.start(2)
	s.eventually(t, time.Now(), 2*patience, Verdict("healthy"))
	s.run(t, "maintenance end --broker 2", 0, "Ended")

	t.Log("the off switch works while blind")
	for id := range 3 {
		brokers.kill(id + 1)
	}
	s.eventually(t, time.Now(), patience, Reason("no_data"))
	s.run(t, "suppress off --for 1h --reason blind", 0, "UNKNOWN")
	s.wantNow(t, switchedOff(), Reason("no_data"))
	s.run(t, "status", 2, "Writes: unknown", "suppression off for another")

	for _, d := range []*Daemon{s.a, s.b} {
		if status, events := d.Get(t, "/api/v1/events"); status != http.StatusOK || !strings.Contains(events, "disk-swap") {
			t.Errorf("%v: no timeline has the reason: %s", d, events)
		}
		d.Stop(t)
		wantExactReplay(t, d)
	}
}

func wantExactReplay(t *testing.T, d *Daemon) {
	files, _ := filepath.Glob(filepath.Join(d.Settings["ROLLCALL_STATE_DIR"], "recordings", "*.jsonl.gz"))
	rounds := 0
	for _, file := range files {
		var replay recording.Replay
		result := Run(t, nil, "replay", "--json", file)
		testtool.Must(t, json.Unmarshal([]byte(result.Stdout), &replay))
		if rounds += replay.Rounds; result.ExitCode != 0 || replay.Differing > 0 {
			t.Errorf("%v: %d rounds differ: %v", d, replay.Differing, result)
		}
	}
	if t.Logf("%v: %d rounds replayed", d, rounds); rounds < 40 {
		t.Error("too little was recorded")
	}
}

func TestMoreAnotherBrokerIsNotExcused(t *testing.T) {
	t.Parallel()
	server, brokers := simulate(t, sim.Spec{})
	s := newSite(t, brokers, budgets())
	s.run(t, "maintenance start --broker 2 --for 1h", 0)
	onSimulator(server).stop(3)
	s.eventually(t, time.Now(), restartBudget+promptly, Reason("broker_overdue"), Not(Suppressing()))
}

func TestMoreHarmIsNotExcused(t *testing.T) {
	t.Parallel()
	// Both replicas are in the rack, so only the harm is wrong with their being away.
	server, brokers := simulate(t, sim.Spec{Brokers: 6, Topics: []sim.Topic{{Name: "local", Assignment: [][]int32{{1, 4}}, MinISR: 1}}})
	s := newSite(t, brokers, budgets())
	s.run(t, "maintenance start --rack az-a --for 1h", 0, "(brokers 1, 4)")
	onSimulator(server).stop(1)
	s.throughout(t, s.eventually(t, time.Now(), promptly, BrokerState(1, "away")), restartBudget+2*time.Second, Verdict("maintenance"))
	onSimulator(server).stop(4)
	s.eventually(t, time.Now(), promptly, Reason("partitions_offline"), Not(Reason("multiple_brokers_down")), Not(Suppressing()))
}

// The rules keep a page open until an instance gives the all-clear, so only the whole chain shows that it closes.
func TestMoreThePagerAndTheInhibition(t *testing.T) {
	t.Parallel()
	server, brokers := simulate(t, sim.Spec{})
	s := newSite(t, brokers, budgets())
	alertmanager := promtest.StartAlertmanager(t, promtest.Shipped(t, "alertmanager.yml"))
	prometheus := promtest.StartPrometheus(t, promtest.Options{
		RuleFiles: []string{promtest.Shipped(t, "rollcall.rules.yml")}, Alertmanager: alertmanager,
		Jobs: []promtest.Job{{Name: "rollcall", Groups: []promtest.Group{{Targets: []string{s.a.Addr, s.b.Addr}}}}},
	})
	const holding = `ALERTS{alertname="KafkaRestartInProgress", alertstate="firing"}`
	pager := func(after time.Time, status promtest.Status) {
		t.Helper()
		n := alertmanager.Await(t, 2*patience, promtest.Filter{After: after, Receiver: "pager", Status: status, Labels: promtest.Labels{"reason": "broker_overdue"}})
		t.Logf("%s after %v", status, n.At.Sub(after).Round(time.Second))
	}

	stopped := time.Now()
	onSimulator(server).stop(2)
	pager(stopped, promtest.Firing)
	declaredAt := time.Now()
	s.run(t, "maintenance start --broker 2 --for 1h", 0)
	pager(declaredAt, promtest.Resolved)
	prometheus.Await(t, patience, holding)

	s.run(t, "suppress off --for 1h --daemon "+s.a.Addr, 0)
	prometheus.Await(t, patience, "absent("+holding+")")
	wantNow(t, s.b, Suppressing())
	s.run(t, "suppress on", 0)
	prometheus.Await(t, patience, holding)

	ended := time.Now()
	s.run(t, "maintenance end", 0, "broker_overdue")
	pager(ended, promtest.Firing)
	prometheus.WantSoundRules(t)
}

func TestMoreReloadsKeepDeclarationsWithoutAStateDirectory(t *testing.T) {
	t.Parallel()
	_, brokers := simulate(t, sim.Spec{})
	clusters := func(more string) string {
		return fmt.Sprintf("clusters:\n- {name: prod, brokers: %q, %s}\n", brokers, more)
	}
	file := certtest.File(t, clusters("linger: 1m"))
	d := Serve(t, Settings{"ROLLCALL_CLUSTERS_FILE": file, "ROLLCALL_ADMIN_TOKEN": token})
	operator := Settings{"ROLLCALL_DAEMONS": d.Addr, "ROLLCALL_ADMIN_TOKEN": token}
	run(t, operator, "maintenance start --broker 2 --for 1h --reason disk", 0)
	began := time.Now()

	// The file is accepted, but the cluster cannot be opened.
	certtest.Rewrite(t, file, clusters("slack_url_file: "+filepath.Join(t.TempDir(), "none")))
	d.Eventually(t, began, patience, Metric("rollcall_blind", "cause", "settings").Is(1))
	run(t, operator, "suppress off --for 1h", 0)
	certtest.Rewrite(t, file, clusters("linger: 2m"))
	d.Eventually(t, time.Now(), patience, Verdict("healthy"), switchedOff(), declared("2", "disk"))
}
