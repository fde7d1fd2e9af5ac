package notify

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
)

const (
	minISR  = detector.UnderMinISR
	offline = detector.PartitionsOffline
	overdue = detector.BrokerOverdue
	crashed = string(detector.BrokerCrashed)

	pageHeading     = "🔴 Page: KafkaIncident on prod: under_min_isr"
	resolvedHeading = "🟢 Resolved: KafkaIncident on prod: under_min_isr"
)

func TestANewReasonWakesSomeoneAgain(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		i := w.start()
		i.see(incident(overdue), time.Second)
		want(t, w.pagerDuty.States(), "broker_overdue open")
		i.see(incident(overdue, offline), time.Minute)
		want(t, w.pagerDuty.States(), "broker_overdue open", "partitions_offline open")
		i.see(calm(), time.Second)
		want(t, w.pagerDuty.States(), "broker_overdue resolved", "partitions_offline resolved")
		want(t, w.hooks(), "firing broker_overdue", "firing broker_overdue, firing partitions_offline", "resolved broker_overdue, resolved partitions_offline")
		want(t, w.slack.Headings(), "🔴 Page: KafkaIncident on prod: broker_overdue", "🔴 Page: KafkaIncident on prod: broker_overdue, partitions_offline",
			"🟢 Resolved: KafkaIncident on prod: broker_overdue, partitions_offline")
	})
}

func TestTicketsDoNotPage(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		i := w.start()
		i.see(calm().with(alert.KafkaDegraded, crashed).with(alert.KafkaRestartInProgress, ""), 2*time.Minute)
		i.see(calm(), time.Second)
		if calls := w.pagerDuty.Calls(); len(calls) > 0 {
			t.Errorf("PagerDuty got %v", calls)
		}
		want(t, w.hooks(), "firing broker_crashed", "resolved broker_crashed")
		want(t, w.slack.Headings(), "🟡 Ticket: KafkaDegraded on prod: broker_crashed", "🟢 Resolved: KafkaDegraded on prod: broker_crashed")
	})
}

func TestTwoInstancesOpenOneIncident(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		a, b := w.start(), w.start(func(o *Options) { o.Labels = map[string]string{"replica": "b"} })
		a.see(incident(minISR), 7*time.Second)
		b.see(incident(minISR), time.Second)
		want(t, w.pagerDuty.States(), "under_min_isr open")

		b.see(blind(), 20*time.Second)
		b.see(unsure(), 20*time.Second)
		w.start().see(calm(), 70*time.Second) // it has triggered nothing
		want(t, w.pagerDuty.States(), "under_min_isr open")
		a.see(calm(), time.Second)
		want(t, w.pagerDuty.States(), "under_min_isr resolved")
	})
}

func TestTwoClustersWithOneNameKeepTheirOwnIncidents(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		a, b, other := w.start(), w.start(), incident(minISR)
		other.assessment.ClusterID = "id-2"
		a.see(incident(minISR), time.Second)
		b.see(other, time.Second)
		a.see(calm(), time.Second)
		want(t, w.pagerDuty.States(), "under_min_isr open", "under_min_isr resolved")
	})
}

func TestAPageIsReopenedOnlyByAnInstanceThatSeesItsReason(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		a, b := w.start(), w.start()
		a.see(incident(minISR), time.Second)
		b.see(incident(minISR), time.Second)
		a.see(calm(), time.Second)
		a.stop()
		b.see(incident(minISR), 5*time.Minute+time.Second)
		want(t, w.pagerDuty.States(), "under_min_isr open", "under_min_isr resolved")

		c := w.start()
		c.see(incident(minISR), time.Second)
		c.see(calm(), time.Second)
		c.stop()
		b.see(blind(incident(minISR).alerts.Firing...), 6*time.Minute)
		want(t, w.pagerDuty.States(), "under_min_isr resolved", "under_min_isr resolved")
	})
}

func TestAnInstanceThatMissedTheEndPagesAtOnceForTheNextIncident(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		a, b := w.start(), w.start()
		a.see(incident(minISR), time.Second)
		b.see(incident(minISR), time.Second)
		b.see(blind(incident(minISR).alerts.Firing...), time.Second)
		a.see(calm(), time.Second)
		b.see(incident(minISR), time.Second)
		want(t, w.pagerDuty.States(), "under_min_isr open", "under_min_isr resolved")
		b.see(incident(minISR), time.Minute)
		if n := len(w.pagerDuty.Calls()); n != 4 {
			t.Errorf("%d calls, want two triggers, a resolve and one repeat", n)
		}
	})
}

func TestALateResolveWaitsForAnAllClear(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		a, b := w.start(), w.start()
		a.see(incident(minISR), time.Second)
		w.setAll(fault{Dead: true})
		a.see(calm(), time.Second)
		a.see(blind(), time.Second)
		w.setAll(fault{})
		b.see(incident(minISR), time.Second)
		a.see(blind(), time.Minute)
		want(t, w.pagerDuty.States(), "under_min_isr open")
		a.see(calm(), time.Second)
		want(t, w.pagerDuty.States(), "under_min_isr resolved")
	})
}

func TestAPageThatHasEndedIsStillDelivered(t *testing.T) {
	for name, f := range map[string]fault{
		"dead": {Dead: true}, "hung": {Delay: time.Hour}, "500": {Status: 500}, "429": {Status: 429}, "404": {Status: 404}, "302": {Status: 302},
	} {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				i := w.start()
				w.setAll(f)
				i.see(incident(minISR), 10*time.Second)
				i.see(calm(), 10*time.Minute)
				i.wantOfEach(t, func(s ReceiverStatus) bool {
					return s.Failing && s.LastError != "" && s.Attempts <= 60 && (s.Receiver == Heartbeat || s.Pending == 2)
				})
				w.setAll(fault{})
				i.see(calm(), laterTimeout+maxBackoff)
				want(t, w.pagerDuty.States(), "under_min_isr resolved")
				want(t, w.hooks(), "firing under_min_isr", "resolved under_min_isr")
				want(t, w.slack.Headings(), pageHeading, resolvedHeading)
				i.wantOfEach(t, func(s ReceiverStatus) bool { return !s.Failing && s.Pending+s.Dropped == 0 })
				if n := strings.Count(i.log.String(), `"level":"error"`); n != 3 {
					t.Errorf("%d errors logged, want one for each receiver's page:\n%s", n, i.log)
				}
			})
		})
	}
}

func TestAPageWaitsForNothingElse(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		i := w.start(inDir(t.TempDir()))
		w.slack.Set(t, fault{Delay: time.Hour, Only: mentions("KafkaDegraded")})
		w.pagerDuty.Set(t, fault{Status: 500, Only: mentions(string(overdue))})
		w.webhook.Set(t, fault{Dead: true})
		i.see(incident(overdue).with(alert.KafkaDegraded, crashed), time.Minute)
		w.webhook.Set(t, fault{})
		began := time.Now()
		i.see(incident(overdue, offline).with(alert.KafkaDegraded, crashed), time.Second)
		if took := time.Since(began); took != time.Second {
			t.Errorf("the round was kept for %v", took-time.Second)
		}
		want(t, w.pagerDuty.States(), "partitions_offline open")
		if !slices.ContainsFunc(w.slack.Headings(), mentions(string(offline))) || !slices.ContainsFunc(w.hooks(), mentions(string(offline))) {
			t.Errorf("Slack has %q, and the webhook %q", w.slack.Headings(), w.hooks())
		}
		if !i.receiver(PagerDuty).Failing {
			t.Error("a page that fails is hidden by one that did not")
		}
	})
}

func TestASlowReceiverIsOutwaited(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		i := w.start()
		w.setAll(fault{Delay: 20 * time.Second})
		i.see(incident(minISR), 35*time.Second)
		want(t, w.pagerDuty.States(), "under_min_isr open")
		if s := i.receiver(PagerDuty); s.Trouble() != "The last try at notifying pagerduty took 20 s." || s.Failures != 1 || i.Tickets() != nil {
			t.Errorf("%+v", s)
		}
	})
}

func TestRetryAfterHoldsTheWholeReceiver(t *testing.T) {
	for header, wait := range map[string]time.Duration{
		"40": 40 * time.Second, "Sat, 01 Jan 2000 00:01:00 GMT": time.Minute, "99999999999999999999": maxRetryAfter,
	} {
		t.Run(header, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				i, began := w.start(), time.Now()
				w.setAll(fault{Status: http.StatusTooManyRequests, RetryAfter: header})
				i.see(incident(minISR), time.Second)
				w.setAll(fault{})
				i.see(incident(minISR, offline), wait)
				want(t, w.pagerDuty.States(), "partitions_offline open", "under_min_isr open")
				for _, call := range slices.Concat(w.pagerDuty.Accepted(), w.heartbeat.Accepted()) {
					if got := call.At.Sub(began); got != wait {
						t.Errorf("%s was called again after %v, want %v", call.Path, got, wait)
					}
				}
			})
		})
	}
}

func TestARefusalShowsAndBlocksNoLaterPage(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		i := w.start()
		w.setAll(fault{Status: 400, Body: "invalid_payload", Only: mentions(string(overdue))})
		i.see(incident(overdue), time.Minute)
		i.see(calm(), time.Minute)
		i.see(incident(minISR), time.Second)
		want(t, w.pagerDuty.States(), "under_min_isr open")
		want(t, w.hooks(), "firing under_min_isr")
		want(t, w.slack.Headings(), pageHeading)
		if s := i.receiver(Slack); s.Dropped != 2 || s.LastError != "it answered 400 Bad Request: invalid_payload" {
			t.Errorf("%+v", s)
		}
	})
}

func TestARefusedRollIsGivenUp(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		i := w.start()
		w.pagerDuty.Set(t, fault{Status: 400})
		i.see(restarting(), rollPatience+maxBackoff)
		if s := i.receiver(PagerDuty); s.Dropped != 1 || s.Pending != 0 || !s.Failing {
			t.Errorf("%+v", s)
		}
		if i.see(restarting(), failureShows); i.receiver(PagerDuty).Failing {
			t.Error("it is failing for ever")
		}
	})
}

// Whatever the receivers do, queues stay short, and each ends with the truth.
func TestFlappingAlertsOnFlappingReceivers(t *testing.T) {
	for seed := range uint64(4) {
		t.Run("", func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				random, i := rand.New(rand.NewPCG(seed, 0)), w.start()
				views := []view{calm(), blind(), incident(minISR), incident(minISR, overdue), incident(offline)}
				faults := []fault{{}, {Dead: true}, {Status: 503}, {Delay: 12 * time.Second}, {Status: 429, RetryAfter: "100"}}
				for step := range 200 {
					if w.setAll(fault{Dead: true}); step > 100 {
						w.setAll(faults[random.IntN(len(faults))])
					}
					i.see(views[random.IntN(len(views))], time.Duration(1+random.IntN(3))*time.Second)
					if s := i.receiver(Webhook); s.Pending > maxPerGroup {
						t.Fatalf("%d wait", s.Pending)
					}
				}
				w.setAll(fault{})
				i.see(calm(), time.Second)
				i.see(incident(minISR), 3*time.Minute)
				want(t, slices.DeleteFunc(w.pagerDuty.States(), func(s string) bool { return s != "under_min_isr open" }), "under_min_isr open")
				i.see(calm(), time.Second)
				want(t, slices.Compact(w.pagerDuty.States()), "broker_overdue resolved", "partitions_offline resolved", "under_min_isr resolved")
				last := map[string]string{}
				for a := range strings.SplitSeq(strings.Join(w.hooks(), ", "), ", ") {
					status, reason, _ := strings.Cut(a, " ")
					last[reason] = status
				}
				want(t, []string{last[string(minISR)], last[string(overdue)], last[string(offline)]}, "resolved", "resolved", "resolved")
				if i.receiver(Webhook).Dropped == 0 {
					t.Error("the queue never filled")
				}
			})
		})
	}
}

func restarting() view {
	v := calm()
	v.assessment.Verdict, v.assessment.Summary = detector.Maintenance, "Broker 1 is restarting."
	v.assessment.Event = &detector.Event{
		ID: "20000101T000000Z", Start: time.Now(), Worst: detector.Maintenance, Reasons: []detector.Reason{detector.BrokerRestarting},
		Brokers: []detector.EventBroker{{ID: 1, Restarts: 1}, {ID: 2, Restarts: 1}, {ID: 3, Silent: 4}}, PeakUnderReplicated: 6,
	}
	return v
}

func TestARollIsToldOnceAtEachEnd(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		i := w.start()
		i.see(restarting(), time.Minute)
		i.see(blind(), 30*time.Second)
		i.see(calm(), time.Minute) // the round that ended it was skipped
		want(t, w.pagerDuty.Changes(), "Restart began on prod at 2000-01-01 00:00:00 UTC", "Restart ended on prod after 1m30s")
		want(t, w.pagerDuty.States())
		want(t, w.hooks())
		want(t, []string{w.slack.Messages()[1].Text}, "🔄 Restart ended on prod after 1m30s\n"+
			"Worst verdict: maintenance. Partitions at the worst: 0 offline, 0 under min ISR, 6 under-replicated.\nBrokers restarted: 1, 2.")
	})
}

func TestTheHeartbeatNeedsALoopThatTurnsAndSees(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		i := w.start()
		pings := func(want int, when string) {
			t.Helper()
			if got := len(w.heartbeat.Accepted()); got != want {
				t.Errorf("%d pings %s, want %d", got, when, want)
			}
		}
		i.see(blind(), time.Minute)
		pings(0, "before the first sight")
		i.see(calm(), time.Minute)
		i.see(incident(minISR), time.Minute)
		pings(4, "in two minutes")
		w.heartbeat.Set(t, fault{Dead: true})
		i.see(calm(), time.Second)
		w.heartbeat.Set(t, fault{})
		time.Sleep(time.Hour)
		pings(4, "with the loop stuck")
		i.see(blind(), time.Minute)
		pings(4, "while blind")
		i.see(calm(), time.Second)
		pings(5, "on seeing again")
	})
}

func TestStoppingFinishesWhatIsQuickAndAbandonsTheRest(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		i, began, v := w.start(inDir(t.TempDir())), time.Now(), incident(minISR)
		w.pagerDuty.Set(t, fault{Delay: 300 * time.Millisecond})
		w.slack.Set(t, fault{Delay: time.Hour})
		i.Observe(&v.assessment, v.alerts)
		i.stop()
		want(t, w.pagerDuty.States(), "under_min_isr open")
		if took := time.Since(began); took > 2*stopWait {
			t.Errorf("stopping took %v", took)
		}
	})
}
