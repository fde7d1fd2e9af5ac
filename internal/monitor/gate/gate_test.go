package gate_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/detector"
	"rollcall/internal/monitor/gate"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/monitortest"
)

type cluster = monitortest.Cluster

func broker(id detector.BrokerID) gate.Question { return gate.Question{Broker: &id} }

func ask(t *testing.T, c *cluster, g gate.Gate) (gate.Result, string) {
	t.Helper()
	rounds, _ := c.Look(t)
	result, err := g.Run(t.Context(), rounds)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	result.Print(&text)
	return result, text.String()
}

func do(fault func(*sim.Cluster, int32), id int32) func(*cluster) {
	return func(c *cluster) { c.Do(func(c *sim.Cluster) { fault(c, id) }) }
}

func settled(prepare func(*cluster)) func(*cluster) {
	return func(c *cluster) {
		prepare(c)
		time.Sleep(15 * time.Second)
	}
}

func topic(t sim.Topic) func(*cluster) {
	return settled(func(c *cluster) { c.Do(func(c *sim.Cluster) { c.CreateTopic(t) }) })
}

func deny(keys ...kmsg.Key) func(*cluster) { return func(c *cluster) { c.Deny(keys...) } }

func loseQuorum(c *cluster) { c.Do((*sim.Cluster).LoseQuorum) }

// fallBehind leaves broker 1 back, with two minutes of catching up to do.
func fallBehind(c *cluster) {
	do((*sim.Cluster).Stop, 1)(c)
	time.Sleep(2 * time.Minute)
	c.Do(func(c *sim.Cluster) { c.SetCatchUp(1, 2); c.Start(1) })
	time.Sleep(6 * time.Second)
}

// stillOffsets plays a quorum with metadata.max.idle.interval.ms=0.
func stillOffsets(c *cluster) { c.Intercept(withStillOffset) }

func withStillOffset(call sim.Call) sim.Reply {
	if _, ok := call.Request.(*kmsg.ApiVersionsRequest); ok {
		if answer, ok := call.Answer().(*kmsg.ApiVersionsResponse); ok {
			answer.FinalizedFeaturesEpoch = 100
			return sim.Reply{Response: answer}
		}
	}
	return sim.Reply{}
}

func TestAnswers(t *testing.T) {
	const yes, no, cannotTell = detector.Yes, detector.No, detector.CannotTell
	stop, nothing := (*sim.Cluster).Stop, func(*cluster) {}
	zooKeeper := func(s *sim.Spec) { s.ZooKeeper = true }
	scratch := topic(sim.Topic{Name: "scratch", Assignment: [][]int32{{2}}})
	tolerant := gate.Question{Broker: new(detector.BrokerID(2)), AllowFragile: true}

	for name, tc := range map[string]struct {
		spec     func(*sim.Spec)
		prepare  func(*cluster)
		question gate.Question
		want     detector.Answer
		says     string
	}{
		"a whole cluster":      {nil, nothing, gate.Question{}, yes, "Yes: the cluster is whole.\n"},
		"one of its brokers":   {nil, nothing, broker(2), yes, "Yes: broker 2 (127.0.0.1:9002) is safe to restart.\n"},
		"with ZooKeeper":       {zooKeeper, nothing, broker(2), yes, "Yes"},
		"by host":              {nil, nothing, gate.Question{Host: "localhost:9002"}, yes, "broker 2"},
		"a dedicated voter":    {nil, nothing, broker(1002), yes, "controller 1002"},
		"a quorum that idles":  {nil, stillOffsets, broker(2), yes, "Yes"},
		"already stopped":      {nil, settled(do(stop, 2)), broker(2), yes, "Yes: broker 2 is"},
		"itself frozen":        {nil, do((*sim.Cluster).Freeze, 2), broker(2), yes, "Yes"},
		"a new, empty broker":  {nil, settled(func(c *cluster) { c.Do(func(c *sim.Cluster) { c.AddBroker() }) }), broker(4), yes, "Yes"},
		"fragile, and allowed": {nil, scratch, tolerant, yes, "Yes"},
		"fragile elsewhere":    {nil, scratch, broker(1), yes, "Yes"},
		"no cluster ACL": {nil, deny(kmsg.DescribeQuorum, kmsg.DescribeLogDirs), broker(2), yes,
			"Not checked: whether this broker is a voter that the quorum needs; grant Describe on the cluster"},

		"not whole":               {nil, settled(do(stop, 1)), gate.Question{}, no, "No: the cluster is not whole.\n  - Broker 1 is away."},
		"another is away":         {nil, settled(do(stop, 1)), broker(2), no, "orders"},
		"another is stopping":     {nil, do(stop, 1), broker(2), no, "Broker 1"},
		"another was killed":      {nil, do((*sim.Cluster).Kill, 1), broker(2), no, "does not answer"},
		"another is frozen":       {nil, do((*sim.Cluster).Freeze, 1), broker(2), no, "does not answer"},
		"frozen, ZooKeeper":       {zooKeeper, do((*sim.Cluster).Freeze, 1), broker(2), no, "does not answer"},
		"another is cut off":      {nil, do((*sim.Cluster).Isolate, 1), broker(2), no, "outdated view"},
		"another catches up":      {nil, fallBehind, broker(2), no, "is not in sync"},
		"a failed disk":           {nil, settled(do((*sim.Cluster).FailLogDir, 1)), broker(2), no, "Broker 1"},
		"another is misdirected":  {nil, func(c *cluster) { c.Do(func(c *sim.Cluster) { c.Misdirect(1, 3) }) }, broker(2), no, "Broker 1"},
		"another has seceded":     {nil, settled(func(c *cluster) { c.Do(func(c *sim.Cluster) { c.FormOwnQuorum(1, true) }) }), broker(2), no, "another quorum"},
		"another takes no client": {nil, do((*sim.Cluster).DropNewConnections, 1), broker(2), no, "Broker 1"},
		"a coordinator fails": {func(s *sim.Spec) { s.Topics = append(s.Topics, sim.Topic{Name: sim.OffsetsTopic, Partitions: 6}) },
			do((*sim.Cluster).FailCoordinator, 1), broker(2), no, "commits failed"},
		"the quorum is lost":   {nil, loseQuorum, broker(2), no, "There is no controller."},
		"no ZooKeeper leader":  {zooKeeper, settled(func(c *cluster) { c.Do((*sim.Cluster).ResignController) }), broker(2), no, "no controller"},
		"the only voter":       {func(s *sim.Spec) { s.Voters = []int32{2} }, nothing, broker(2), no, "no majority"},
		"a voter just stopped": {nil, do((*sim.Cluster).StopController, 1003), broker(1002), no, "no majority"},
		"the leader, likewise": {nil, do((*sim.Cluster).StopController, 1001), broker(1003), no, "no majority"},
		"fragile":              {nil, scratch, broker(2), no, "scratch"},
		"min ISR of three":     {nil, topic(sim.Topic{Name: "ledger", MinISR: 3}), broker(2), no, "ledger"},
		"fragile and internal": {nil, topic(sim.Topic{Name: "__consumer_offsets", Assignment: [][]int32{{2}}}), tolerant, no, "__consumer_offsets"},

		"an unknown id":       {nil, nothing, broker(7), cannotTell, "Broker 7 is not listed"},
		"ISRs not reported":   {func(s *sim.Spec) { s.ClusterID = "redpanda.1" }, nothing, broker(2), cannotTell, "do not report"},
		"an unknown host":     {nil, nothing, gate.Question{Host: "kafka-2"}, cannotTell, `No broker is known at "kafka-2": 1 is 127.0.0.1:9001;`},
		"a shared host":       {nil, nothing, gate.Question{Host: "127.0.0.1"}, cannotTell, "Add the port"},
		"a stopped host":      {nil, settled(do(stop, 2)), gate.Question{Host: "127.0.0.1:9002"}, cannotTell, "2 is away, so only its id finds it"},
		"an assumed min ISR":  {nil, deny(kmsg.DescribeConfigs), broker(2), cannotTell, "grant DescribeConfigs"},
		"a hidden topic":      {nil, topic(sim.Topic{Name: "secret", Hidden: true}), broker(2), cannotTell, "Describe"},
		"no topics":           {func(s *sim.Spec) { s.Topics = nil }, nothing, broker(2), cannotTell, "no topics"},
		"lost, and unaskable": {nil, func(c *cluster) { c.Withdraw(kmsg.DescribeQuorum); loseQuorum(c) }, broker(2), cannotTell, "controller"},
		"everything is down": {nil, func(c *cluster) { c.Do(func(c *sim.Cluster) { c.Kill(1); c.Kill(2); c.Kill(3) }) },
			broker(2), cannotTell, "Cannot see the cluster"},
	} {
		t.Run(name, func(t *testing.T) {
			spec := monitortest.Sound()
			if tc.spec != nil {
				tc.spec(&spec)
			}
			monitortest.Run(t, spec, func(t *testing.T, c *cluster) {
				time.Sleep(time.Minute)
				tc.prepare(c)
				began := time.Now()
				if result, text := ask(t, c, gate.Gate{Question: tc.question}); result.Answer != tc.want || !strings.Contains(text, tc.says) {
					t.Errorf("want %s with %q, got:\n%s", tc.want, tc.says, text)
				}
				if took := time.Since(began); took > 25*time.Second {
					t.Errorf("it took %v", took)
				}
			})
		})
	}
}

// Whenever a fault strikes, a yes that comes two seconds later is a wrong one.
func TestNoYesSoonAfterAFault(t *testing.T) {
	for name, tc := range map[string]struct {
		fault func(*cluster)
		about detector.BrokerID
	}{
		"stop":            {do((*sim.Cluster).Stop, 1), 2},
		"kill":            {do((*sim.Cluster).Kill, 1), 2},
		"freeze":          {do((*sim.Cluster).Freeze, 1), 2},
		"isolation":       {do((*sim.Cluster).Isolate, 1), 2},
		"lost quorum":     {loseQuorum, 2},
		"no quorum, idle": {func(c *cluster) { stillOffsets(c); loseQuorum(c) }, 2},
	} {
		t.Run(name, func(t *testing.T) {
			for delay := time.Duration(0); delay < 8*time.Second; delay += 700 * time.Millisecond {
				monitortest.Run(t, monitortest.Sound(), func(t *testing.T, c *cluster) {
					time.Sleep(time.Minute)
					struck := time.Now().Add(delay)
					time.AfterFunc(delay, func() { tc.fault(c) })
					progress := func(r gate.Result, _ time.Duration) {
						if late := time.Since(struck); r.Answer == detector.Yes && late > 2*time.Second {
							t.Errorf("yes %v after a fault at %v", late, delay)
						}
					}
					if result, text := ask(t, c, gate.Gate{Question: broker(tc.about), Stable: 20 * time.Second, Wait: 20 * time.Second, Progress: progress}); result.Answer == detector.Yes {
						t.Errorf("after a fault at %v: %s", delay, text)
					}
				})
			}
		})
	}
}

// A round that waits for slow evidence spans seconds. What it saw at its start
// says nothing of the quorum at its end.
func TestNoYesOnEvidenceFromBeforeALongRound(t *testing.T) {
	for name, prepare := range map[string]func(sim.Call) sim.Reply{"rising offsets": func(sim.Call) sim.Reply { return sim.Reply{} }, "still offsets": withStillOffset} {
		for _, lostAt := range []time.Duration{700 * time.Millisecond, 31 * time.Second, 32 * time.Second} {
			t.Run(name+" "+lostAt.String(), func(t *testing.T) {
				monitortest.Run(t, monitortest.Sound(), func(t *testing.T, c *cluster) {
					c.Intercept(func(call sim.Call) sim.Reply {
						if _, slow := call.Request.(*kmsg.DescribeLogDirsRequest); slow {
							return sim.Reply{Delay: 2800 * time.Millisecond}
						}
						return prepare(call)
					})
					lost := time.Now().Add(lostAt)
					time.AfterFunc(lostAt, func() { loseQuorum(c) })
					ask(t, c, gate.Gate{Question: broker(2), Stable: time.Minute, Progress: func(r gate.Result, _ time.Duration) {
						if late := time.Since(lost); r.Answer == detector.Yes && late > 2*time.Second {
							t.Errorf("yes %v after the quorum was lost", late)
						}
					}})
				})
			})
		}
	}
}

func TestZooKeeperLostWhileAYesIsWatched(t *testing.T) {
	spec := monitortest.Sound()
	spec.ZooKeeper = true
	monitortest.Run(t, spec, func(t *testing.T, c *cluster) {
		lost := time.Now().Add(8 * time.Second)
		c.Intercept(func(call sim.Call) sim.Reply {
			_, readsZooKeeper := call.Request.(*kmsg.DescribeConfigsRequest)
			return sim.Reply{Hang: readsZooKeeper && time.Now().After(lost)}
		})
		if result, text := ask(t, c, gate.Gate{Question: broker(2), Stable: 10 * time.Second}); result.Answer != detector.CannotTell || !strings.Contains(text, "Check ZooKeeper") {
			t.Error(text)
		}
	})
}

func TestBrokerToldToStopJustBeforeTheQuestion(t *testing.T) {
	monitortest.Run(t, monitortest.Sound(), func(t *testing.T, c *cluster) {
		time.AfterFunc(1200*time.Millisecond, func() { do((*sim.Cluster).Stop, 1)(c) })
		if result, text := ask(t, c, gate.Gate{Question: broker(2)}); result.Answer != detector.No {
			t.Error(text)
		}
	})
}

func TestOneSlowAnswerIsNoObstacle(t *testing.T) {
	monitortest.Run(t, monitortest.Sound(), func(t *testing.T, c *cluster) {
		var slow atomic.Bool
		time.AfterFunc(5*time.Second, func() { slow.Store(true) })
		c.Intercept(func(call sim.Call) sim.Reply {
			if _, probe := call.Request.(*kmsg.ApiVersionsRequest); probe && call.Broker == 1 && slow.CompareAndSwap(true, false) {
				return sim.Reply{Delay: 950 * time.Millisecond}
			}
			return sim.Reply{}
		})
		if result, text := ask(t, c, gate.Gate{Question: broker(2), Stable: 10 * time.Second}); result.Answer != detector.Yes || slow.Load() {
			t.Error(text)
		}
	})
}

func TestWaitEndsOnceTheCatchUpHasAndStayedSo(t *testing.T) {
	monitortest.Run(t, monitortest.Sound(), func(t *testing.T, c *cluster) {
		fallBehind(c)
		var whole time.Time
		g := gate.Gate{Question: broker(2), Wait: time.Hour, Stable: 20 * time.Second}
		g.Progress = func(gate.Result, time.Duration) {
			c.Do(func(c *sim.Cluster) {
				if c.Whole() && whole.IsZero() {
					whole = time.Now()
				}
			})
		}
		result, text := ask(t, c, g)
		if after := time.Since(whole); result.Answer != detector.Yes || after < 20*time.Second || after > 30*time.Second {
			t.Errorf("%v after the cluster was whole: %s", after, text)
		}
	})
}

func TestWaitRunsOut(t *testing.T) {
	monitortest.Run(t, monitortest.Sound(), func(t *testing.T, c *cluster) {
		fallBehind(c)
		began := time.Now()
		result, text := ask(t, c, gate.Gate{Question: broker(2), Wait: 40 * time.Second})
		if took := time.Since(began); result.Answer != detector.No || took < 40*time.Second || took > 42*time.Second || !strings.Contains(text, " to go.") || result.Estimate == 0 {
			t.Errorf("after %v: %s", took, text)
		}
	})
}

func TestWhatChangesDuringALongWaitCounts(t *testing.T) {
	monitortest.Run(t, monitortest.Sound(), func(t *testing.T, c *cluster) {
		fallBehind(c)
		time.AfterFunc(time.Minute, func() { c.Do(func(c *sim.Cluster) { c.CreateTopic(sim.Topic{Name: "secret", Hidden: true}) }) })
		if result, text := ask(t, c, gate.Gate{Question: broker(2), Wait: 4 * time.Minute}); result.Answer != detector.CannotTell {
			t.Error(text)
		}
	})
}

func TestInterruptionIsNoAnswer(t *testing.T) {
	monitortest.Run(t, monitortest.Sound(), func(t *testing.T, c *cluster) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		rounds, _ := c.Look(t)
		if result, err := (gate.Gate{Stable: time.Minute}).Run(ctx, rounds); !errors.Is(err, context.DeadlineExceeded) || result.Answer == detector.Yes {
			t.Errorf("%+v, %v", result, err)
		}
	})
}
