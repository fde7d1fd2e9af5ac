//go:build more

package notify_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/kafkatest"
	. "rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

func (s stage) wantOpen(t *testing.T) {
	t.Helper()
	if states := s.pagerDuty.States(); count(states, underMinISR) != 1 || !slices.Contains(states, underMinISR+" open") {
		t.Fatalf("PagerDuty has %q", states)
	}
}

func TestMoreTwoInstancesOpenOneIncident(t *testing.T) {
	t.Parallel()
	s, c := newStage(t), simulate(t)
	a, b := s.serve(t, c.brokers), s.serve(t, c.brokers)
	harm := c.each((*sim.Cluster).Stop, 1, 2)
	a.Eventually(t, harm, patience, Reason(underMinISR))
	b.Eventually(t, harm, patience, Reason(underMinISR))
	time.Sleep(promised)
	s.wantOpen(t)
	s.wantPrompt(t, a, b)
	if got := s.pagerDuty.Incidents()[0]; got.Triggers != 2 {
		t.Errorf("want a trigger from each in %+v", got)
	}

	// One comes back blind with its outbox, and then seeing with nothing.
	b.Kill(t)
	b.Settings["ROLLCALL_BROKERS"] = testtool.Addr(t)
	started := b.Start(t)
	b.Throughout(t, started, started.Add(20*time.Second), Metric("rollcall_up").Is(0))
	s.wantOpen(t)
	b.Stop(t)
	b.Settings["ROLLCALL_BROKERS"], b.Settings["ROLLCALL_STATE_DIR"] = c.brokers, ""
	b.Eventually(t, b.Start(t), patience, Reason(underMinISR))
	s.wantOpen(t)

	a.Kill(t)
	c.each((*sim.Cluster).Start, 1, 2)
	s.awaitAllResolved(t)
}

func TestMoreReceiversAtFault(t *testing.T) {
	t.Parallel()
	for name, f := range map[string]fault{
		"dead": {Dead: true}, "hung": {Delay: time.Hour}, "503": {Status: http.StatusServiceUnavailable},
		"429": {Status: http.StatusTooManyRequests, RetryAfter: "20"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, c := newStage(t), simulate(t)
			d := s.serve(t, c.brokers)
			s.setAll(t, f)
			harm := c.each((*sim.Cluster).Stop, 1, 2)
			d.Eventually(t, harm, patience, Reason(underMinISR), Metric("rollcall_receiver_failing", "receiver", "pagerduty").Is(1))
			over := d.Eventually(t, c.each((*sim.Cluster).Start, 1, 2), patience, Verdict("healthy"))
			for _, sample := range d.Since(harm) {
				if step, _ := sample.Value(Metric("rollcall_last_step_timestamp_seconds")); sample.At.Sub(time.Unix(int64(step), 0)) > 5*time.Second {
					t.Errorf("at %s the loop had stalled", testtool.Clock(sample.At))
				}
			}
			if states := s.pagerDuty.States(); len(states) > 0 {
				t.Fatalf("the fault let %q through", states)
			}
			if name == "dead" {
				d.Kill(t)
				d.Start(t)
			}
			s.setAll(t, fault{})
			awaitLine(t, s.pagerDuty.States, underMinISR)
			s.awaitAllResolved(t)
			awaitLine(t, s.slack.Headings, "🟢 Resolved: KafkaIncident")
			awaitLine(t, s.hooks(t), "resolved KafkaIncident")
			if count(s.hooks(t)(), "firing KafkaIncident") == 0 || s.pagerDuty.Incidents()[0].Opened.Before(over) {
				t.Errorf("the webhook has %q, and PagerDuty %+v", s.hooks(t)(), s.pagerDuty.Incidents())
			}
		})
	}
}

func TestMoreReceiversComeAndGo(t *testing.T) {
	t.Parallel()
	s, c := newStage(t), simulate(t)
	d := s.serve(t, c.brokers)
	s.setAll(t, fault{Dead: true})
	harm := c.each((*sim.Cluster).Stop, 1, 2)
	d.Eventually(t, harm, patience, Reason(underMinISR))
	c.each((*sim.Cluster).Start, 1, 2)
	for range 4 {
		for _, f := range []fault{{Dead: true}, {Status: http.StatusBadGateway}, {Delay: time.Second}} {
			s.setAll(t, f)
			time.Sleep(3 * time.Second)
		}
	}
	awaitLine(t, s.pagerDuty.States, underMinISR)
	s.awaitAllResolved(t)
	d.Eventually(t, time.Now(), patience, Metric("rollcall_notification_failures_total", "receiver", "pagerduty").Above(0),
		Metric("rollcall_notifications_pending", "receiver", "pagerduty").Is(0), Metric("rollcall_receiver_failing", "receiver", "pagerduty").Is(0))
}

func TestMoreATotalOutagePagesAndStopsTheHeartbeat(t *testing.T) {
	t.Parallel()
	s, c := newStage(t), simulate(t)
	d := s.serve(t, c.brokers)
	blind := d.Eventually(t, c.each((*sim.Cluster).Kill, 1, 2, 3), patience, Metric("rollcall_up").Is(0))
	awaitLine(t, s.pagerDuty.States, "RollcallBlind open")
	pings := s.heartbeat.Accepted()
	if len(pings) == 0 || pings[len(pings)-1].At.After(blind.Add(time.Second)) {
		t.Errorf("blind at %s, and the pings were %v", testtool.Clock(blind), pings)
	}
	time.Sleep(promised) // for the disk
	d.Kill(t)
	d.Start(t)
	if status, body := d.Get(t, "/api/v1/page"); status != http.StatusServiceUnavailable {
		t.Errorf("after a restart, /api/v1/page says %d: %s", status, body)
	}
	c.each((*sim.Cluster).Start, 1, 2, 3)
	awaitLine(t, s.pagerDuty.States, "RollcallBlind resolved")
	testtool.Await(t, patience, "another ping", func() error {
		if len(s.heartbeat.Accepted()) == len(pings) {
			return errors.New("there is none")
		}
		return nil
	})
}

func TestMoreOnRealKafka(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	kafka := kafkatest.Start(t, kafkatest.Options{})
	kafka.CreateTopic(t, kafkatest.Topic{Name: "orders", Replicas: kafkatest.Spread(6, 1, 2, 3), MinISR: 2})
	a, b := s.serve(t, kafka.Bootstrap()), s.serve(t, kafka.Bootstrap())

	kafka.Broker(1).Stop(t)
	awaitLine(t, s.slack.Headings, "🔄 Restart began on prod")
	kafka.Broker(1).Start(t)
	kafka.WaitWhole(t)
	awaitLine(t, s.slack.Headings, "🔄 Restart ended on prod")
	awaitLine(t, s.pagerDuty.Changes, "Restart ended on prod")
	if states := s.pagerDuty.States(); len(states) > 0 {
		t.Fatalf("a sound restart paged: %q", states)
	}

	kafka.Broker(1).Stop(t)
	harm := kafka.Broker(2).Stop(t)
	kafka.WaitUntil(t, "partitions under min ISR", func(v kafkatest.View) bool { return v.ISRBelow(2) > 0 })
	a.Eventually(t, harm, patience, Reason(underMinISR))
	b.Eventually(t, harm, patience, Reason(underMinISR))
	awaitLine(t, s.pagerDuty.States, underMinISR+" open")
	s.wantPrompt(t, a, b)
	a.Kill(t)
	b.Kill(t)
	a.Eventually(t, a.Start(t), patience, Reason(underMinISR))
	s.wantOpen(t)
	kafka.Broker(1).Start(t)
	kafka.Broker(2).Start(t)
	s.awaitAllResolved(t)
}
