package roll_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"rollcall/internal/cli/roll"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/testtool"
)

// stopAtTwo leaves the progress of a roll that restarted broker 1, and returns its file.
func (r *rig) stopAtTwo() string {
	r.roll(every, r.but(2, fail)).want(stopped, ids(1, 2), "the command for broker 2 failed: exit status 255", "The same command resumes")
	files, _ := filepath.Glob(filepath.Join(r.dir, "*.json"))
	return files[0]
}

func TestOnlyTheSameRollResumes(t *testing.T) {
	for name, tc := range map[string]struct {
		later   time.Duration
		options roll.Options
		want    []int32
		says    string
	}{
		"the same":        {time.Hour, every, ids(2, 3), "having restarted broker 1"},
		"the same, named": {0, of("3", "2", "1"), ids(2, 3), "Restarted 3 of 3"},
		"stale":           {25 * time.Hour, every, ids(1, 2, 3), "stopped 1d1h ago"},
		"another command": {0, roll.Options{Command: "reboot {id}"}, ids(1, 2, 3), "which restarted broker 1, had another command"},
		"other brokers":   {0, of("1", "2"), ids(1, 2), "was of brokers 1, 2, 3"},
		"from the start":  {0, roll.Options{FromStart: true}, ids(1, 2, 3), ""},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, nil, func(r *rig) {
				r.stopAtTwo()
				time.Sleep(tc.later)
				r.roll(tc.options, r.restart).want(finished, tc.want, tc.says)
			})
		})
	}
}

func TestAnotherClusterKeepsItsOwnProgress(t *testing.T) {
	play(t, nil, func(r *rig) {
		file := r.stopAtTwo()
		r.Do(func(c *sim.Cluster) { c.SetClusterID("../other") })
		r.roll(every, r.restart).want(finished, ids(1, 2, 3))
		if !testtool.Exists(file) {
			t.Error("the first cluster's progress is gone")
		}
	})
}

func TestFailedLastBrokerIsWaitedForAgain(t *testing.T) {
	play(t, nil, func(r *rig) {
		byHost := roll.Options{Command: "ssh {host}", Brokers: r.Addrs(), Wait: 30 * time.Second}
		r.roll(byHost, r.but(3, r.only(stop))).want(stopped, ids(1, 2, 3), "Stopped after 2 of 3", "not back in sync", "once the cluster is whole")
		r.roll(byHost, r.restart).want(stopped, nil, "start it by hand")
		r.do(3, start)
		byHost.Wait = time.Hour
		r.roll(byHost, r.restart).want(finished, nil, "Restarted 3 of 3")
	})
}

func TestInterruptedCommandIsRunAgain(t *testing.T) {
	play(t, nil, func(r *rig) {
		r.roll(every, r.but(2, func(ctx context.Context, id int32) error {
			r.do(id, stop)
			time.Sleep(10 * time.Second)
			r.interrupt()
			return ctx.Err()
		})).want(refused, ids(1, 2), "Stopped after 1 of 3", "not finished")
		r.roll(every, r.but(2, r.only(start))).want(finished, ids(2, 3))
	})
}

func TestSecondRollIsRefused(t *testing.T) {
	play(t, nil, func(r *rig) {
		r.roll(of("1"), func(ctx context.Context, id int32) error {
			r.roll(of("2"), r.restart).want(refused, nil, "another roll of this cluster is running")
			return r.restart(ctx, id)
		}).want(finished, ids(1))
	})
}

func TestProgressFiles(t *testing.T) {
	play(t, nil, func(r *rig) {
		file := r.stopAtTwo()
		for content, says := range map[string]string{
			`{"version": 1, "brok`: "--from-start does without it", `{"version": 2, "brokers": 7}`: "a newer rollcall",
			`{}`: "not a roll's progress", `{"version": 1, "brokers": [null]}`: "not a roll's progress",
		} {
			testtool.Must(t, os.WriteFile(file, []byte(content), 0o600))
			r.roll(every, r.restart).want(refused, nil, says)
		}
		testtool.Must(t, os.WriteFile(file, []byte(testtool.ReadFile(t, "testdata/progress-1.json")), 0o600))
		r.roll(every, r.restart).want(finished, ids(3), "41s", "1m23s", "no controlled shutdown", "for 8s in all, in scratch (fragile). For 9s", "For 3s")

		r.dir = filepath.Join(file+".lock", "below-a-file")
		r.roll(every, r.restart).want(refused, nil, "ROLLCALL_STATE_DIR chooses where")
	})
}

func TestDryRun(t *testing.T) {
	play(t, combined, func(r *rig) {
		r.roll(roll.Options{Command: "ssh {host} restart '{rack}'", DryRun: true}, r.restart).
			want(finished, nil, "To restart: 2, 3, 1. The active controller, 1, comes last.", "Broker 2 (127.0.0.1:9002)\n  ssh 127.0.0.1 restart 'az-b'\n")
		if files, _ := os.ReadDir(r.dir); len(files) > 0 {
			t.Errorf("it wrote %v", files)
		}
	})
}

func TestProgressDir(t *testing.T) {
	for want, tc := range map[string]struct{ stateDir, xdg string }{
		"/var/lib/rollcall": {"/var/lib/rollcall", "/xdg"}, "/xdg/rollcall": {"", "/xdg"}, "/home/ops/.local/state/rollcall": {"", "relative"},
	} {
		if got, err := roll.ProgressDir(tc.stateDir, map[string]string{"XDG_STATE_HOME": tc.xdg, "HOME": "/home/ops"}); got != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}
