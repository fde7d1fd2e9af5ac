//go:build more

package roll_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/kafkatest"
	. "rollcall/internal/testkit/rollcalltest"
)

const (
	orders      = "orders"
	sessionLife = 12 * time.Second
)

type stage struct {
	*kafkatest.Cluster
	// secured reaches a listener with TLS and SASL, if the roll is to use one.
	secured Settings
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

// Kafka hangs up when a SASL session expires, which must not pass for a restart.
func TestMoreRollsOverTLSAndSASL(t *testing.T) {
	Binary(t)
	ca := certtest.NewCA(t, "Kafka CA")
	broker := ca.Broker(t)
	s := &stage{Cluster: kafkatest.Start(t, kafkatest.Options{
		Lasts: 5 * time.Minute, Listeners: map[string]string{"SECURE": "SASL_SSL"},
		Properties: kafkatest.Properties{
			"auto.leader.rebalance.enable":                   "false",
			"ssl.keystore.type":                              "PEM",
			"ssl.keystore.location":                          certtest.File(t, broker.KeyPEM()+broker.CertPEM()),
			"listener.name.secure.connections.max.reauth.ms": strconv.FormatInt(sessionLife.Milliseconds(), 10),
			"listener.name.secure.sasl.enabled.mechanisms":   "PLAIN",
			"listener.name.secure.plain.sasl.jaas.config":    `org.apache.kafka.common.security.plain.PlainLoginModule required user_rollcall="s3cret";`,
		},
	})}
	s.secured = Settings{
		"ROLLCALL_BROKERS": s.BootstrapFor("SECURE"), "ROLLCALL_TLS_CA_FILE": certtest.File(t, ca.CertPEM()),
		"ROLLCALL_SASL_MECHANISM": "PLAIN", "ROLLCALL_SASL_USERNAME": "rollcall", "ROLLCALL_SASL_PASSWORD": "s3cret",
	}
	s.CreateTopic(t, kafkatest.Topic{Name: orders, Replicas: kafkatest.Spread(6, 1, 2, 3), MinISR: 2})
	_ = t.Run("FailsNoWrite", s.failsNoWrite) && t.Run("FreezeIsNone", s.freeze) && t.Run("KillIsARestart", s.kill)
}

// roll names the broker that was restarted last by its address, or else takes all.
func (s *stage) roll(t *testing.T) run {
	access, address := Settings{"ROLLCALL_BROKERS": s.Bootstrap()}, (*kafkatest.Node).Addr
	if s.secured != nil {
		access, address = s.secured, func(n *kafkatest.Node) string { return n.ListenerAddr("SECURE") }
	}
	if s.last == 0 {
		return startRollWith(t, access, t.TempDir())
	}
	return startRollWith(t, access, t.TempDir(), address(s.Broker(s.last)))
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
	r := s.roll(t)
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
	r := s.roll(t)
	broker := s.Broker(r.turn(t))
	broker.Kill(t)
	broker.Launch(t)
	r.answer(t, 0)
	r.want(t, 0, "restarted, with no controlled shutdown")
	broker.WaitServing(t)
}

func (s *stage) freeze(t *testing.T) {
	r := s.roll(t)
	id := r.turn(t)
	s.Broker(id).Freeze(t)
	r.answer(t, 0)
	s.WaitUnlisted(t, id)
	if s.secured != nil {
		time.Sleep(sessionLife) // so that the thaw ends every connection
	}
	s.Broker(id).Thaw(t)
	r.want(t, 1, "has not gone within a minute", "the same process")
}
