package roll_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"rollcall/collector"
	"rollcall/internal/cli/roll"
	"rollcall/internal/monitor"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/monitortest"
)

// A rig runs rolls of one simulated cluster, whose restart command is a function.
type rig struct {
	*monitortest.Cluster
	t   *testing.T
	dir string
	// width is the terminal's.
	width int
	// holder opens the connection that a roll holds.
	holder collector.Dialer
	// interrupt is Ctrl-C for the roll that is running.
	interrupt context.CancelFunc
}

type command func(ctx context.Context, id int32) error

func play(t *testing.T, change func(*sim.Spec), story func(*rig)) {
	t.Helper()
	spec, dir := monitortest.Sound(), t.TempDir()
	if change != nil {
		change(&spec)
	}
	monitortest.Run(t, spec, func(t *testing.T, c *monitortest.Cluster) {
		story(&rig{Cluster: c, t: t, dir: dir, holder: c.Dialer()})
	})
}

func (r *rig) do(id int32, actions ...func(*sim.Cluster, int32)) {
	r.Do(func(c *sim.Cluster) {
		for _, act := range actions {
			act(c, id)
		}
	})
}

// restart returns at once.
func (r *rig) restart(_ context.Context, id int32) error {
	r.Do(func(c *sim.Cluster) {
		if !c.Whole() {
			r.t.Errorf("broker %d was restarted while the cluster was not whole", id)
		}
	})
	r.do(id, (*sim.Cluster).Stop, (*sim.Cluster).Start)
	return nil
}

// but restarts every broker save one, which gets another command.
func (r *rig) but(odd int32, other command) command {
	return func(ctx context.Context, id int32) error {
		if id == odd {
			return other(ctx, id)
		}
		return r.restart(ctx, id)
	}
}

func (r *rig) only(actions ...func(*sim.Cluster, int32)) command {
	return func(_ context.Context, id int32) error {
		r.do(id, actions...)
		return nil
	}
}

func fail(context.Context, int32) error { return errors.New("exit status 255") }

type outcome struct {
	t    *testing.T
	ran  []int32
	err  error
	text string
	took time.Duration
}

func (r *rig) roll(o roll.Options, run command) outcome {
	o.Command, o.Wait, o.Timeout = cmp.Or(o.Command, "restart {id}"), cmp.Or(o.Wait, 3*time.Minute), cmp.Or(o.Timeout, 5*time.Minute)
	eyes := collector.New(collector.Config{Bootstrap: r.Addrs(), Dialer: r.Dialer()})
	defer eyes.Close()
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()
	r.interrupt = cancel

	var text strings.Builder
	var running sync.Mutex
	out, began := outcome{t: r.t}, time.Now()
	out.err = (&roll.Roll{
		Options: o, ProgressDir: r.dir, Display: roll.NewDisplay(&text, r.width), Out: &text,
		Cluster: roll.Cluster{Rounds: monitor.Attended(eyes, r.Config), ReadMetadata: eyes.Refresh, Dialer: r.holder},
		Exec: func(ctx context.Context, _ string, target roll.Target) error {
			running.Lock()
			defer running.Unlock()
			out.ran = append(out.ran, int32(target.ID))
			return run(ctx, int32(target.ID))
		},
	}).Run(ctx)
	if !running.TryLock() {
		r.t.Error("the roll ended while its command was running")
	}
	if out.err != nil {
		text.WriteString(out.err.Error())
	}
	out.text, out.took = text.String(), time.Since(began)
	return out
}

type ending string

const (
	finished ending = "finished"
	stopped  ending = "stopped"
	refused  ending = "refused"
)

func (o outcome) want(end ending, ran []int32, phrases ...string) outcome {
	o.t.Helper()
	got := finished
	if _, stop := errors.AsType[*roll.StopError](o.err); stop {
		got = stopped
	} else if o.err != nil {
		got = refused
	}
	missing := slices.DeleteFunc(phrases, func(phrase string) bool { return strings.Contains(o.text, phrase) })
	if got != end || !slices.Equal(o.ran, ran) || len(missing) > 0 {
		o.t.Errorf("%s after %v, want %s after %v; missing %q:\n%s", got, o.ran, end, ran, missing, o.text)
	}
	return o
}

func ids(all ...int32) []int32 { return all }

func of(brokers ...string) roll.Options { return roll.Options{Brokers: brokers} }
