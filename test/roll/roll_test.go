// Package roll_test runs the built rollcall roll, with a real shell.
package roll_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"rollcall/internal/sim"
	. "rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

// A run is a roll whose command hands each broker over to the test, and waits to be told its exit status.
type run struct {
	*testtool.Process
	dir string
}

const handOver = `cd "$HAND_OVER" && echo {id} >id && mv id asked && until [ -s status ]; do [ -d "$PWD" ] || exit; sleep 0.1; done; read s <status; rm status; exit $s`

func startRoll(t *testing.T, bootstrap, home string, args ...string) run {
	return startRollWith(t, Settings{"ROLLCALL_BROKERS": bootstrap}, home, args...)
}

func startRollWith(t *testing.T, access Settings, home string, args ...string) run {
	r := run{dir: t.TempDir(), Process: testtool.NewProcess(t, "rollcall roll", 60)}
	settings := Settings{"HOME": home, "XDG_STATE_HOME": "", "HAND_OVER": r.dir}
	maps.Copy(settings, access)
	r.Start(t, Command(t, settings, append([]string{"roll", "--exec", handOver, "--stable", "0"}, args...)...))
	return r
}

// turn waits for the next command, and returns its broker.
func (r run) turn(t *testing.T) int {
	t.Helper()
	asked := filepath.Join(r.dir, "asked")
	testtool.Await(t, 3*time.Minute, "a broker's turn", func() error {
		if !r.Running() {
			t.Fatal("the roll has ended")
		}
		_, err := os.Stat(asked)
		return err
	})
	id, err := strconv.Atoi(strings.TrimSpace(testtool.ReadFile(t, asked)))
	testtool.Must(t, err)
	testtool.Must(t, os.Remove(asked))
	return id
}

func (r run) answer(t *testing.T, status int) {
	testtool.Must(t, os.WriteFile(filepath.Join(r.dir, "status"), fmt.Appendln(nil, status), 0o600))
}

func (r run) want(t *testing.T, exitCode int, phrases ...string) {
	t.Helper()
	testtool.Await(t, 3*time.Minute, "the roll to end", func() error {
		if r.Running() {
			return os.ErrDeadlineExceeded
		}
		return nil
	})
	if got := r.Wait(t); got != exitCode {
		t.Errorf("exit %d, want %d", got, exitCode)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.Log(), phrase) {
			t.Errorf("want %q", phrase)
		}
	}
	t.Log(r.Log())
}

func TestInterruptedRollResumes(t *testing.T) {
	Binary(t)
	cluster, err := sim.Serve(sim.New(sim.Spec{Topics: sim.Topics(6), Timing: sim.Timing{Drain: time.Second, Boot: time.Second}}), sim.Options{})
	testtool.Must(t, err)
	defer cluster.Close()
	bootstrap, home := strings.Join(cluster.Addrs(), ","), t.TempDir()

	first := startRoll(t, bootstrap, home, "3", "1")
	id := int32(first.turn(t))
	cluster.Do(func(c *sim.Cluster) { c.Stop(id); c.Start(id) })
	first.answer(t, 0)
	first.turn(t)
	startRoll(t, bootstrap, home).want(t, 2, "another roll of this cluster is running", filepath.Join(home, ".local/state/rollcall"))
	first.Signal(t, syscall.SIGINT)
	first.want(t, 2, "Stopped after 1 of 2 brokers.", "rollcall: interrupted")

	second := startRoll(t, bootstrap, home, "3", "1")
	if id := second.turn(t); id != 1 {
		t.Errorf("it resumed at broker %d", id)
	}
	second.answer(t, 255)
	second.want(t, 1, "having restarted broker 3", "rollcall: the command for broker 1 failed: exit status 255")
}
