//go:build more

package roll_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"rollcall/internal/testkit/kafkatest"
	. "rollcall/internal/testkit/rollcalltest"
)

const orders = "orders"

type stage struct {
	*kafkatest.Cluster
	// last is the broker that was restarted last, and so leads nothing.
	last int
}

func TestMoreRolls(t *testing.T) {
	Binary(t)
	for _, mode := range []kafkatest.Mode{kafkatest.Combined, kafkatest.ZooKeeper} {
		t.Run(mode.String(), func(t *testing.T) {
			s := &stage{Cluster: kafkatest.Start(t, kafkatest.Options{
				Mode: mode, Lasts: 5 * time.Minute, Racks: []string{"az-a", "az-b", "az-c"},
				Properties: kafkatest.Properties{"auto.leader.rebalance.enable": "false"},
			})}
			s.CreateTopic(t, kafkatest.Topic{Name: orders, Replicas: kafkatest.Spread(6, 1, 2, 3), MinISR: 2})
			_ = t.Run("FailsNoWrite", s.failsNoWrite) && mode != kafkatest.ZooKeeper &&
				t.Run("FreezeIsNone", s.freeze) &&
				t.Run("KillIsARestart", s.kill) && t.Run("AndAgain", s.kill) && t.Run("AndOnceMore", s.kill)
		})
	}
}

func TestMoreRollsWithDedicatedControllers(t *testing.T) {
	Binary(t)
	s := &stage{Cluster: kafkatest.Start(t, kafkatest.Options{Controllers: 3, Lasts: 5 * time.Minute})}
	s.CreateTopic(t, kafkatest.Topic{Name: orders, Replicas: kafkatest.Spread(6, 1, 2, 3), MinISR: 2})
	_ = t.Run("Controllers", s.controllers) && t.Run("AControllerThatStays", s.controllerStays) && t.Run("IncidentAndResume", s.incidentAndResume)
}

func (s *stage) controllers(t *testing.T) {
	writes, began := s.Produce(t, orders), time.Now()
	r := startRoll(t, s.Bootstrap(), t.TempDir(), strconv.Itoa(s.ActiveController(t).ID), "101", "102", "103")
	for turn := range 3 {
		id := r.turn(t)
		if active := s.ActiveController(t).ID == id; active != (turn == 2) {
			t.Errorf("turn %d is controller %d's; active: %t", turn, id, active)
		}
		controller := s.Controllers[slices.IndexFunc(s.Controllers, func(n *kafkatest.Node) bool { return n.ID == id })]
		controller.Stop(t)
		controller.Start(t)
		r.answer(t, 0)
	}
	r.want(t, 0, "Restarted 3 of 3 controllers.")
	writes.WantNoFailure(t, began)
}

func (s *stage) controllerStays(t *testing.T) {
	r := startRoll(t, s.Bootstrap(), t.TempDir(), "102")
	r.turn(t)
	r.answer(t, 0)
	r.want(t, 1, "controller 102 has not gone within a minute")
}

func (s *stage) incidentAndResume(t *testing.T) {
	home := t.TempDir()
	restart := func(r run, want int) {
		t.Helper()
		if id := r.turn(t); id != want {
			t.Fatalf("it is the turn of broker %d, want %d", id, want)
		}
		s.Broker(want).Stop(t)
		s.Broker(want).Start(t)
		r.answer(t, 0)
	}
	first := startRoll(t, s.Bootstrap(), home, "3", "1", "2")
	restart(first, 3)
	s.Broker(first.turn(t)).Stop(t)
	first.answer(t, 0)
	s.WaitUnlisted(t, 1)
	s.Broker(3).Stop(t)
	s.WaitUntil(t, "partitions under min ISR", func(v kafkatest.View) bool { return v.ISRBelow(2) > 0 })
	first.want(t, 1, "there is an incident", "Stopped after 1 of 3 brokers.", "seen offline or under min ISR, for")

	s.Broker(1).Start(t)
	s.Broker(3).Start(t)
	s.WaitWhole(t)
	second := startRoll(t, s.Bootstrap(), home, "3", "1", "2")
	restart(second, 2)
	second.want(t, 0, "having restarted brokers 3, 1.", "Restarted 3 of 3 brokers.")
}

func (s *stage) failsNoWrite(t *testing.T) {
	writes, began := s.Produce(t, orders), time.Now()
	r := startRoll(t, s.Bootstrap(), t.TempDir())
	var order []int
	for turn := range 3 {
		s.last = r.turn(t)
		order = append(order, s.last)
		if !s.View(t).Whole() {
			t.Fatalf("the turn of broker %d came before the cluster was whole", s.last)
		}
		if turn < 2 && s.ActiveController(t).ID == s.last {
			t.Errorf("the active controller was not kept for last: %v", order)
		}
		blocks := turn == 1
		if !blocks {
			r.answer(t, 0)
		}
		s.Broker(s.last).Stop(t)
		s.Broker(s.last).Start(t)
		if blocks {
			r.answer(t, 0)
		}
	}
	r.want(t, 0, "Restarted 3 of 3 brokers.", "no partition was seen offline or under min ISR", "kafka-leader-election.sh --bootstrap-server 127.0.0.1:")
	if !s.View(t).Whole() || !slices.Equal(slices.Sorted(slices.Values(order)), []int{1, 2, 3}) {
		t.Errorf("it ended after %v, or before the cluster was whole", order)
	}
	writes.WantNoFailure(t, began)
	t.Logf("order %v: %d writes, %d failed", order, len(writes.Since(began)), len(writes.Since(began).Failed()))
}

// kill takes the broker whose restart leaves the fewest traces.
func (s *stage) kill(t *testing.T) {
	if s.View(t).Leads(s.last) > 0 {
		t.Fatal("it leads partitions, whose move would give it away")
	}
	r := startRoll(t, s.Bootstrap(), t.TempDir(), s.Broker(s.last).Addr())
	broker := s.Broker(r.turn(t))
	broker.Kill(t)
	broker.Launch(t)
	r.answer(t, 0)
	r.want(t, 0, "restarted, with no controlled shutdown")
	broker.WaitServing(t)
}

func (s *stage) freeze(t *testing.T) {
	r := startRoll(t, s.Bootstrap(), t.TempDir(), s.Broker(s.last).Addr())
	id := r.turn(t)
	s.Broker(id).Freeze(t)
	r.answer(t, 0)
	s.WaitUnlisted(t, id)
	s.Broker(id).Thaw(t)
	r.want(t, 1, "has not gone within a minute", "the same process")
}
