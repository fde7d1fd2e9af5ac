// Package roll_test runs the shipped scripts and the built rollcall against a
// simulated cluster. test/gate has real Kafka.
package roll_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

// A script gives the command line that restarts brokers 2, 1 and 3. Its
// restart command appends the broker's id to a file, and fails for broker bad.
type script func(t *testing.T, file string, bad int) []string

func shell(_ *testing.T, file string, bad int) []string {
	return []string{"./roll.sh", fmt.Sprintf(`[ "$1" != %d ] || exit 7; echo "$1" >>%q`, bad, file), "2", "1", "3"}
}

func ansible(t *testing.T, file string, bad int) []string {
	inventory := filepath.Join(t.TempDir(), "inventory")
	hosts := "[kafka]\nb broker_id=2\na broker_id=1\nc broker_id=3\n[kafka:vars]\nansible_connection=local\nansible_python_interpreter={{ ansible_playbook_python }}\n"
	testtool.Must(t, os.WriteFile(inventory, []byte(hosts), 0o644))
	restart := fmt.Sprintf(`sh -c '[ {{ broker_id }} != %d ] && echo {{ broker_id }} >>%q'`, bad, file)
	vars := fmt.Sprintf(`{"roll_restart": %q, "roll_become": false, "roll_wait": "{{ lookup('env', 'ROLL_WAIT') }}", "roll_stable": 0}`, restart)
	return []string{testtool.Path(t, "ansible-playbook"), "-i", inventory, "-e", vars, "roll.yml"}
}

func TestScripts(t *testing.T) {
	playAll(t, []story{
		{name: "rolls every broker", wait: "1m", restarted: []int32{2, 1, 3}},
		{name: "stops at a broker that stays away", wait: "10s", lost: 2, restarted: []int32{2}, exit: 1, says: "is not back yet"},
		{name: "stops at a restart that fails", wait: "1m", bad: 2, exit: 7, says: "the command for broker 2 failed"},
	})
}

func playAll(t *testing.T, stories []story) {
	rollcalltest.Binary(t)
	for name, script := range map[string]script{"shell": shell, "ansible": ansible} {
		for _, story := range stories {
			t.Run(name+" "+story.name, func(t *testing.T) {
				t.Parallel()
				if name == "ansible" && story.exit != 0 {
					story.exit = 2
				}
				story.play(t, script)
			})
		}
	}
}

type story struct {
	name, wait, says string
	// wrong is restarted whichever broker is asked for.
	wrong, lost int32
	// idle makes a restart do nothing.
	idle      bool
	bad, exit int
	restarted []int32
}

func (s story) play(t *testing.T, script script) {
	timing := sim.Timing{Drain: time.Second, Boot: 3 * time.Second}
	cluster, err := sim.Serve(sim.New(sim.Spec{Topics: sim.Topics(6), Timing: timing}), sim.Options{})
	testtool.Must(t, err)
	defer cluster.Close()

	file := filepath.Join(t.TempDir(), "restarts")
	cmd := rollcalltest.Command(t, rollcalltest.Settings{
		"ROLLCALL_BROKERS": strings.Join(cluster.Addrs(), ","), "ROLL_WAIT": s.wait, "ROLL_STABLE": "0",
		"PATH":         filepath.Dir(rollcalltest.Binary(t)) + ":" + os.Getenv("PATH"),
		"ANSIBLE_HOME": t.TempDir(), "ANSIBLE_REMOTE_TEMP": t.TempDir(), "LC_ALL": "C.UTF-8",
	})
	cmd.Args = script(t, file, s.bad)
	cmd.Path = cmd.Args[0]
	roll := testtool.NewProcess(t, cmd.Path, 60)
	roll.Start(t, cmd)

	var restarted []int32
	for ticks, running := time.Tick(50*time.Millisecond), true; running; <-ticks {
		running = roll.Running()
		asked, _ := os.ReadFile(file) // there is none before the first restart
		for _, word := range strings.Fields(string(asked))[len(restarted):] {
			id, _ := strconv.ParseInt(word, 10, 32)
			restarted = append(restarted, int32(id))
			cluster.Do(func(c *sim.Cluster) { s.restart(t, c, cmp.Or(s.wrong, int32(id))) })
		}
	}
	exit := roll.Wait(t)
	if !slices.Equal(restarted, s.restarted) || exit != s.exit || !strings.Contains(roll.Log(), s.says) {
		t.Errorf("restarted %v with exit %d, want %v with exit %d and %q", restarted, exit, s.restarted, s.exit, s.says)
	}
	cluster.Do(func(c *sim.Cluster) {
		if exit == 0 && !c.Whole() {
			t.Error("it ended before the cluster was whole")
		}
	})
}

func (s story) restart(t *testing.T, c *sim.Cluster, id int32) {
	if !c.Whole() {
		t.Errorf("broker %d was restarted while the cluster was not whole", id)
	}
	if s.idle {
		return
	}
	if c.Stop(id); id != s.lost {
		c.Start(id)
	}
}
