package roll_test

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"rollcall/collector"
	"rollcall/internal/cli/roll"
	"rollcall/internal/sim"
)

var (
	every       = roll.Options{}
	stop, start = (*sim.Cluster).Stop, (*sim.Cluster).Start
	kill        = (*sim.Cluster).Kill
)

func zooKeeper(s *sim.Spec) { s.ZooKeeper = true }
func combined(s *sim.Spec)  { s.Voters = []int32{1, 2, 3} }

func TestSoundRoll(t *testing.T) {
	play(t, nil, func(r *rig) {
		r.roll(roll.Options{Stable: 5 * time.Second}, r.restart).want(finished, ids(1, 2, 3),
			"Dedicated controllers (1001, 1002, 1003) are restarted only when named", "[2/3, about 29s left] Broker 2 is leaving.", "Restarted 3 of 3 brokers.",
			"Harm to writes: no partition was seen offline or under min ISR.\n", "0 (2 preferred)",
			"kafka-leader-election.sh --bootstrap-server 127.0.0.1:9001 --election-type preferred --all-topic-partitions")
		r.roll(every, r.restart).want(finished, ids(1, 2, 3)) // a finished roll is forgotten
	})
}

func TestCatchUpHoldsTheRollAndShowsOnATerminal(t *testing.T) {
	play(t, func(s *sim.Spec) { s.Timing = sim.Timing{Boot: time.Minute, CatchUp: 2} }, func(r *rig) {
		r.width = 120
		r.roll(of("1", "2"), r.restart).want(finished, ids(1, 2), "\r\x1b[K[1/2] Broker 1 is catching up, with 6 replicas missing and about ", "\r\x1b[K[2/2, about ")
	})
}

func TestOrder(t *testing.T) {
	for name, tc := range map[string]struct {
		spec    func(*sim.Spec)
		options roll.Options
		want    []int32
	}{
		"as given, and each once":   {nil, of("3", "localhost:9001,2", "03"), ids(3, 1, 2)},
		"rack by rack":              {func(s *sim.Spec) { s.Brokers = 4 }, every, ids(1, 4, 2, 3)},
		"the quorum's leader last":  {combined, of("1", "3", "2"), ids(3, 2, 1)},
		"ZooKeeper's controller":    {zooKeeper, every, ids(2, 3, 1)},
		"a broker without replicas": {func(s *sim.Spec) { s.Brokers, s.Topics = 4, []sim.Topic{{Name: "a", Assignment: [][]int32{{1, 2, 3}}}} }, of("4"), ids(4)},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, tc.spec, func(r *rig) { r.roll(tc.options, r.restart).want(finished, tc.want) })
		})
	}
}

func TestControllerThatMovesStillComesLast(t *testing.T) {
	play(t, combined, func(r *rig) {
		time.AfterFunc(4*time.Second, func() { r.do(1, stop, start) }) // which hands the lead to broker 3
		r.roll(roll.Options{Brokers: []string{"3", "2", "1"}, Stable: 5 * time.Second}, r.restart).want(finished, ids(2, 1, 3), "The order has changed")
	})
}

func TestBrokerThatIsAwayComesFirst(t *testing.T) {
	play(t, nil, func(r *rig) {
		r.do(3, stop)
		time.Sleep(10 * time.Second)
		r.roll(roll.Options{Command: "ssh {host}"}, r.restart).want(refused, nil, "gives none for broker 3")
		r.roll(every, r.but(3, r.only(start))).want(finished, ids(3, 1, 2))
	})
}

func TestDedicatedControllers(t *testing.T) {
	play(t, nil, func(r *rig) {
		r.roll(of("1001", "1002"), func(_ context.Context, id int32) error {
			r.Do(func(c *sim.Cluster) {
				q, _ := c.Quorum()
				for _, v := range q.Voters {
					if v.FetchedAt != c.Now() {
						t.Errorf("%d was stopped while %d was down", id, v.ID)
					}
				}
				c.StopController(id)
			})
			time.AfterFunc(20*time.Second, func() { r.do(id, (*sim.Cluster).StartController) })
			return nil
		}).want(finished, ids(1002, 1001))
		r.roll(of("1002"), r.only()).want(stopped, ids(1002), "controller 1002 has not gone")

		pauseFor := func(length time.Duration) command {
			return func(_ context.Context, id int32) error {
				r.do(id, (*sim.Cluster).StopController)
				time.Sleep(length)
				r.do(id, (*sim.Cluster).StartController)
				return nil
			}
		}
		r.roll(of("1001"), pauseFor(1200*time.Millisecond)).want(finished, ids(1001), "Restarted 1 of 1 controller.", " restarted\n")
		r.roll(of("1001"), pauseFor(700*time.Millisecond)).want(stopped, ids(1001), "controller 1001 has not gone")
	})
}

func TestRestartsThatCount(t *testing.T) {
	instant := func(s *sim.Spec) {
		s.Timing = sim.Timing{Drain: time.Millisecond, Boot: time.Millisecond, CatchUp: 1000}
	}
	after := func(delay time.Duration, first, then command) command {
		return func(ctx context.Context, id int32) error {
			time.AfterFunc(delay, func() { _ = then(ctx, id) })
			return first(ctx, id)
		}
	}
	for name, tc := range map[string]struct {
		spec    func(*sim.Spec)
		command func(*rig) command
		says    string
	}{
		"blocking until it is back": {nil, func(r *rig) command {
			return func(ctx context.Context, id int32) error {
				defer time.Sleep(90 * time.Second)
				return r.restart(ctx, id)
			}
		}, "has gone, and is not back yet; its command has run for"},
		"late":           {nil, func(r *rig) command { return after(55*time.Second, r.only(), r.restart) }, "has not gone yet"},
		"between rounds": {instant, func(r *rig) command { return after(100*time.Millisecond, r.only(), r.restart) }, ""},
		"slow to stop":   {func(s *sim.Spec) { s.Timing.Drain = 50 * time.Second }, func(r *rig) command { return after(20*time.Second, r.only(), r.restart) }, "is leaving"},
		"kill -9":        {nil, func(r *rig) command { return r.only(kill, start) }, "writes may have waited"},
		"kill -9, with ZooKeeper": {zooKeeper, func(r *rig) command { return after(20*time.Second, r.only(kill), r.only(start)) },
			"restarted, with no controlled shutdown"},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, tc.spec, func(r *rig) { r.roll(of("2"), tc.command(r)).want(finished, ids(2), tc.says) })
		})
	}
}

// Such a broker is out of the cluster for less than a round, and no leader moves.
func TestKillOfABrokerThatLeadsNothing(t *testing.T) {
	follower := func(s *sim.Spec) {
		s.Topics, s.Timing.CatchUp = []sim.Topic{{Name: "orders", Idle: true, Assignment: [][]int32{{1, 2, 3}}}}, 1000
	}
	for delay := time.Duration(0); delay < time.Second; delay += 250 * time.Millisecond {
		play(t, follower, func(r *rig) {
			r.roll(of("2"), func(ctx context.Context, id int32) error {
				time.Sleep(delay)
				return r.only(kill, start)(ctx, id)
			}).want(finished, ids(2), "no controlled shutdown")
		})
	}
}

// A mutedConn never hears that its peer has gone.
type mutedConn struct {
	net.Conn
	closed chan struct{}
	once   *sync.Once
}

func (c mutedConn) Close() error {
	c.once.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

func (mutedConn) SetDeadline(time.Time) error { return nil }

func (c mutedConn) mute(n int, err error) (int, error) {
	if err != nil {
		<-c.closed
	}
	return n, err
}

func (c mutedConn) Read(p []byte) (int, error)  { return c.mute(c.Conn.Read(p)) }
func (c mutedConn) Write(p []byte) (int, error) { return c.mute(c.Conn.Write(p)) }

func TestMachineThatIsReplacedWithoutAReset(t *testing.T) {
	play(t, nil, func(r *rig) {
		r.holder = collector.Plaintext(func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := r.Pipes.DialContext(ctx, network, address)
			return mutedConn{conn, make(chan struct{}), new(sync.Once)}, err
		})
		if o := r.roll(of("2"), r.restart).want(finished, ids(2)); o.took < 2*time.Minute {
			t.Errorf("it gave the connection up after %v", o.took)
		}
	})
}

// shortSessions are SASL sessions, whose end the broker enforces by hanging up at the next request.
type shortSessions struct{ collector.Dialer }

func (d shortSessions) Dial(ctx context.Context, address string) (net.Conn, time.Time, error) {
	expires := time.Now().Add(12 * time.Second)
	conn, _, err := d.Dialer.Dial(ctx, address)
	return session{conn, expires}, expires, err
}

type session struct {
	net.Conn
	expires time.Time
}

func (s session) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if time.Now().After(s.expires) {
		return 0, io.EOF
	}
	return n, err
}

func TestSessionThatExpiresIsNoRestart(t *testing.T) {
	for delay := time.Duration(0); delay < 14*time.Second; delay += 2 * time.Second {
		play(t, nil, func(r *rig) {
			r.holder = shortSessions{r.holder}
			r.roll(of("2"), func(_ context.Context, id int32) error {
				time.Sleep(delay)
				forAWhile((*sim.Cluster).Freeze, (*sim.Cluster).Thaw)(r, id)
				return nil
			}).want(stopped, ids(2), "the same process")
			r.roll(of("2"), func(ctx context.Context, id int32) error {
				time.Sleep(delay)
				return r.restart(ctx, id)
			}).want(finished, ids(2))
		})
	}
}

func forAWhile(begin, end func(*sim.Cluster, int32)) func(*rig, int32) {
	return func(r *rig, id int32) {
		r.do(id, begin)
		time.Sleep(20 * time.Second)
		r.do(id, end)
	}
}

func TestWhatIsNoRestart(t *testing.T) {
	for name, tc := range map[string]struct {
		instead func(*rig, int32)
		says    string
	}{
		"nothing":             {func(*rig, int32) {}, "broker 1 has not gone within a minute"},
		"a cut path":          {forAWhile((*sim.Cluster).CutPath, (*sim.Cluster).RestorePath), "has not gone"},
		"broken connections":  {func(r *rig, id int32) { r.Disconnect(id) }, "the cluster never missed it"},
		"a freeze":            {forAWhile((*sim.Cluster).Freeze, (*sim.Cluster).Thaw), "the same process"},
		"a lost quorum link":  {forAWhile((*sim.Cluster).Isolate, (*sim.Cluster).Rejoin), "the same process"},
		"another's restart":   {func(r *rig, _ int32) { r.do(3, stop, start) }, "broker 3 has left, but it was the turn of broker 1"},
		"a stop and no start": {func(r *rig, id int32) { r.do(id, stop) }, "waiting for broker 1, which has gone, and is not back yet"},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, nil, func(r *rig) {
				o := r.roll(roll.Options{Wait: 70 * time.Second}, func(_ context.Context, id int32) error { tc.instead(r, id); return nil })
				o.want(stopped, ids(1), tc.says, "Stopped after 0 of 3 brokers.")
				if strings.Contains(o.text, "controlled shutdown") {
					t.Errorf("it tells of a crash:\n%s", o.text)
				}
				if name == "nothing" && (o.took < time.Minute || o.took > 70*time.Second) {
					t.Errorf("it took %v", o.took)
				}
			})
		})
	}
}

func TestCommandThatHangs(t *testing.T) {
	play(t, nil, func(r *rig) {
		r.width = 100
		o := r.roll(roll.Options{Timeout: 40 * time.Second}, func(ctx context.Context, _ int32) error { <-ctx.Done(); return ctx.Err() })
		o.want(stopped, ids(1), "had not returned after 40s", "has not gone yet; its command has run for 30s")
		if _, while, _ := strings.Cut(o.text, "Restarting"); strings.Contains(while, "\r") {
			t.Errorf("it erased a line that may hold a password prompt: %q", while)
		}
	})
}

func TestIncidents(t *testing.T) {
	t.Run("while the command runs, which is left to finish", func(t *testing.T) {
		play(t, nil, func(r *rig) {
			r.roll(every, func(ctx context.Context, id int32) error {
				r.do(id, stop)
				r.do(3, kill)
				time.Sleep(time.Minute)
				if ctx.Err() != nil {
					t.Error("the command was ended between its stop and its start")
				}
				return nil
			}).want(stopped, ids(1), "Stopping, once the command has returned", "there is an incident", "under min ISR, for", "in orders")
		})
	})
	t.Run("at the gate", func(t *testing.T) {
		play(t, nil, func(r *rig) {
			time.AfterFunc(5*time.Second, func() { r.Do((*sim.Cluster).LoseQuorum) })
			r.roll(roll.Options{Stable: 20 * time.Second}, r.restart).want(stopped, nil, "incident (no_controller)")
		})
	})
	t.Run("not yet confirmed at the yes", func(t *testing.T) {
		play(t, nil, func(r *rig) {
			r.do(2, (*sim.Cluster).FailLogDir)
			time.Sleep(15 * time.Second)
			r.roll(of("2"), r.restart).want(stopped, nil, "incident (log_dir_offline)")
		})
	})
	t.Run("a second crash", func(t *testing.T) {
		play(t, nil, func(r *rig) {
			r.roll(every, r.only(kill, start)).want(stopped, ids(1, 2), "got no controlled shutdown", "incident (repeated_crashes)")
		})
	})
	t.Run("another cluster", func(t *testing.T) {
		play(t, nil, func(r *rig) {
			time.AfterFunc(5*time.Second, func() { r.Do(func(c *sim.Cluster) { c.SetClusterID("other") }) })
			r.roll(roll.Options{Stable: 20 * time.Second}, r.restart).want(stopped, nil, "another cluster answers")
		})
	})
}

func TestFragileTopics(t *testing.T) {
	play(t, func(s *sim.Spec) { s.Topics = append(s.Topics, sim.Topic{Name: "scratch", Assignment: [][]int32{{3}}}) }, func(r *rig) {
		r.roll(every, r.restart).want(stopped, nil, "scratch", "--allow-fragile accepts that")
		r.roll(roll.Options{AllowFragile: true}, r.restart).want(finished, ids(1, 2, 3), "up to 1 partition seen offline", "scratch (fragile)")
	})
}

func TestBadNamesRestartNothing(t *testing.T) {
	play(t, nil, func(r *rig) {
		for name, says := range map[string]string{
			"7": "there is no broker 7: the cluster has brokers 1, 2, 3", "kafka-9": `No broker is known at "kafka-9"`, "127.0.0.1": "Add the port", "": "is empty",
		} {
			r.roll(of("1", name), r.restart).want(refused, nil, says)
		}
	})
}
