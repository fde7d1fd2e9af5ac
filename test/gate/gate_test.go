// Package gate_test runs status, audit and check on real Kafka.
package gate_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/internal/cli/audit"
	"rollcall/internal/testkit/kafkatest"
	. "rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

const (
	orders = "orders"
	// crawl is a throttle, in bytes a second, under which a catch-up lasts until it is lifted.
	crawl = 1
)

type stage struct {
	*kafkatest.Cluster
	writes *kafkatest.Producer
}

// The stories share a cluster, and each leaves it whole for the next.
func TestGate(t *testing.T) {
	Binary(t)
	s := stage{Cluster: kafkatest.Start(t, kafkatest.Options{
		Lasts: 100 * time.Second,
		Racks: []string{"az-a", "az-b", "az-c"},
		Properties: kafkatest.Properties{
			// Or a leader holds writes for a follower that is back within 30 s, however far behind.
			"replica.lag.time.max.ms": "8000",
			// A starting broker gets some fetches in before its throttle applies.
			"replica.fetch.response.max.bytes":  "20000",
			"num.recovery.threads.per.data.dir": "1",
		},
	})}
	s.CreateTopic(t, kafkatest.Topic{Name: orders, Replicas: kafkatest.Spread(6, 1, 2, 3), MinISR: 2})
	s.writes = s.Produce(t, orders)

	_ = t.Run("StatusAndAudit", s.statusAndAudit) &&
		t.Run("GatedRollFailsNoWrite", s.gatedRoll) &&
		t.Run("UngatedRollFailsWrites", s.ungatedRoll) &&
		t.Run("FrozenBroker", s.frozenBroker) &&
		t.Run("LostQuorum", s.lostQuorum)
}

func (s stage) want(t *testing.T, command string, exitCode int, phrases ...string) Result {
	t.Helper()
	began := time.Now()
	result := Run(t, Settings{"ROLLCALL_BROKERS": s.Bootstrap()}, strings.Fields(command)...)
	t.Logf("rollcall %s, in %.1f s: %v", command, time.Since(began).Seconds(), result)
	if result.ExitCode != exitCode {
		t.Errorf("want exit %d", exitCode)
	}
	for _, phrase := range phrases {
		if !strings.Contains(result.Stdout, phrase) {
			t.Errorf("want %q", phrase)
		}
	}
	return result
}

func (s stage) statusAndAudit(t *testing.T) {
	s.want(t, "status", 0, "HEALTHY", s.Broker(2).Addr(), "az-b", "controller 101")
	s.want(t, "audit", 0, "would stop no writes")

	s.CreateTopic(t, kafkatest.Topic{Name: "scratch", Replicas: [][]int{{3}}})
	s.CreateTopic(t, kafkatest.Topic{
		Name: "clicks", Replicas: kafkatest.Spread(1, 1, 2, 3), MinISR: 1, Configs: kafkatest.Properties{"unclean.leader.election.enable": "true"},
	})
	s.Throttle(t, 1, crawl, orders)
	var report audit.Report
	testtool.Must(t, json.Unmarshal([]byte(s.want(t, "audit --json", 1).Stdout), &report))
	var found []string
	for _, f := range report.Findings {
		found = append(found, fmt.Sprint(f.Kind, f.Brokers, f.Topics))
	}
	for _, want := range []string{
		"single_replica[] [scratch]", "min_isr_one[] [clicks]", "unclean_election_enabled[] [clicks]", "leftover_throttle[] [orders]",
		"broker_throttle[1] []", "one_recovery_thread[1 2 3] []", "no_spare_voter[] []",
	} {
		if !slices.Contains(found, want) {
			t.Errorf("want %q among %q", want, found)
		}
	}
	s.want(t, "check --broker 3", 1, "scratch")
	s.want(t, "check --broker 101", 1, "majority")
}

// restartBehind returns when broker 1 answers again, as "systemctl restart" and a port check would.
func (s stage) restartBehind(t *testing.T) {
	t.Helper()
	s.Throttle(t, 1, crawl, orders)
	s.Broker(1).Stop(t)
	s.Fill(t, orders, kafkatest.Backlog)
	s.Broker(1).Start(t)
	if s.View(t).Topic(orders).Missing(1) == 0 {
		t.Fatal("broker 1 has caught up already")
	}
}

func (s stage) gatedRoll(t *testing.T) {
	// The script's restart command hands each broker over to this test, and waits for it.
	dir := t.TempDir()
	restart := fmt.Sprintf(`cd %q && touch asked && until rm done 2>/dev/null; do [ -d "$PWD" ] || exit; sleep 0.1; done`, dir)
	asked := func() error { return os.Remove(filepath.Join(dir, "asked")) }
	done := func() { testtool.Must(t, os.WriteFile(filepath.Join(dir, "done"), nil, 0o644)) }

	cmd := Command(t, Settings{
		"ROLLCALL_BROKERS": s.Bootstrap(), "ROLL_WAIT": "2m", "ROLL_STABLE": "0", "PATH": filepath.Dir(Binary(t)) + ":" + os.Getenv("PATH"),
	})
	cmd.Path = filepath.Join(testtool.ModuleRoot(t), "deploy/roll/roll.sh")
	cmd.Args = []string{cmd.Path, restart, "1", s.Broker(2).Addr()}
	roll, began := testtool.NewProcess(t, "roll.sh", 40), time.Now()
	roll.Start(t, cmd)

	testtool.Await(t, time.Minute, "broker 1's turn", asked)
	s.restartBehind(t)
	done()
	testtool.Await(t, time.Minute, "the gate to hold broker 2 back", func() error {
		if asked() == nil {
			t.Fatal("the gate opened while broker 1 was behind")
		}
		if strings.Count(roll.Log(), "Broker 1 is catching up") < 2 { // a reminder comes after 15 s
			return errors.New("it has not said so twice")
		}
		return nil
	})
	s.Unthrottle(t, 1)

	testtool.Await(t, time.Minute, "broker 2's turn", asked)
	if !s.View(t).Whole() {
		t.Fatal("the gate opened before the cluster was whole")
	}
	s.Broker(2).Stop(t)
	done() // at once, so that the last gate has to wait
	s.Broker(2).Start(t)
	if code := roll.Wait(t); code != 0 || !s.View(t).Whole() {
		t.Errorf("roll.sh exited with %d, or before the cluster was whole", code)
	}
	s.writes.WantNoFailure(t, began)
	t.Logf("%d writes, %d failed:\n%s", len(s.writes.Since(began)), len(s.writes.Since(began).Failed()), roll.Log())
}

func (s stage) ungatedRoll(t *testing.T) {
	began := time.Now()
	s.restartBehind(t)
	s.want(t, "check --broker 2", 1, "Broker 1", orders)
	s.Broker(2).Stop(t)
	s.want(t, "status", 0, "INCIDENT", "under_min_isr")
	testtool.Await(t, time.Minute, "a write to fail", func() error {
		if len(s.writes.Since(began).Failed()) == 0 {
			return errors.New("none has")
		}
		return nil
	})
	s.Unthrottle(t, 1)
	s.Broker(2).Start(t)
	s.WaitWhole(t)
	t.Logf("%d writes, %d failed", len(s.writes.Since(began)), len(s.writes.Since(began).Failed()))
}

func (s stage) frozenBroker(t *testing.T) {
	s.Broker(1).Freeze(t)
	s.want(t, "check --broker 2", 1, "Broker 1")
	s.Broker(1).Thaw(t)
	s.want(t, "check --broker 3 --allow-fragile --wait 2m", 0)
}

func (s stage) lostQuorum(t *testing.T) {
	s.Controllers[0].Kill(t)
	result := Run(t, Settings{"ROLLCALL_BROKERS": s.Bootstrap()}, "check", "--broker", "2")
	t.Log(result)
	if result.ExitCode == 0 || !strings.Contains(result.Stdout, "controller") {
		t.Error("want a no, or a cannot tell, that names the controller")
	}
	if !s.View(t).Whole() {
		t.Error("Metadata gave the fault away")
	}
}
