package cloudwatch_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/notify"
	"rollcall/internal/notify/cloudwatch"
	"rollcall/internal/testkit/testtool"
	"rollcall/test/cloudwatch/cloudwatchtest"
)

// The views are what a round finds.
var (
	healthy    = detector.Assessment{Verdict: detector.Healthy, Cluster: &detector.Cluster{Whole: true, WritesSafe: true, BrokersListed: 3, BrokersExpected: 3}}
	oneAway    = &detector.Cluster{WritesSafe: true, BrokersListed: 2, BrokersExpected: 3, UnderReplicated: 7}
	restarting = detector.Assessment{Verdict: detector.Maintenance, Suppress: true, Cluster: oneAway}
	vetoing    = detector.Assessment{Verdict: detector.Degraded, Veto: true, Cluster: oneAway}
	// missedIt is all that a newcomer can make of a restart, or of a broker that is overdue.
	missedIt = detector.Assessment{Verdict: detector.Degraded, Cluster: oneAway, Reasons: []detector.Finding{{Reason: detector.DepartureUnseen}}}
	overdue  = detector.Assessment{
		Verdict: detector.Incident, Veto: true, Cluster: oneAway,
		Reasons: []detector.Finding{{Reason: detector.BrokerOverdue}}, IncidentReasons: []detector.Reason{detector.BrokerOverdue},
	}
	blind = detector.Assessment{Verdict: detector.Unknown, Blind: &detector.Trouble{}}
)

// A world is CloudWatch with the template's alarms, and instances that publish to it, on synctest's clock.
type world struct {
	*testing.T
	api       *cloudwatchtest.API
	alarms    *cloudwatchtest.Alarms
	instances []*instance
	// evaluationRange is that of the slow alarms.
	evaluationRange time.Duration
}

// story is played under a short and a long evaluation range.
func story(t *testing.T, play func(*world)) {
	t.Parallel()
	for _, lookBack := range []int{2, 6} {
		t.Run(fmt.Sprint("looking back ", lookBack), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := &cloudwatchtest.API{}
				play(&world{T: t, api: api, alarms: api.Deploy(t, "Rollcall", "orders", lookBack), evaluationRange: time.Duration(1+lookBack) * time.Minute})
			})
		})
	}
}

type instance struct {
	*notify.Notifier
	tracker alert.Tracker
	// sees is nil once its rounds have stopped.
	sees *detector.Assessment
	stop func()
}

func (w *world) start(sees *detector.Assessment) *instance {
	n, err := notify.New(notify.Options{Publishers: []notify.Publisher{cloudwatch.New("Rollcall", "orders", w.api.Config())}, Logger: zerolog.Nop()})
	testtool.Must(w, err)
	i := &instance{Notifier: n, sees: sees, stop: n.Start(w.Context())}
	w.Cleanup(i.stop)
	w.instances = append(w.instances, i)
	return i
}

// settled starts an instance, and gives it the time to vouch for the cluster.
func (w *world) settled() *instance {
	i := w.start(&healthy)
	w.pass(time.Minute + 5*time.Second)
	return i
}

func (i *instance) die() { i.sees = nil; i.stop() }

func (w *world) pass(length time.Duration) {
	for range length / time.Second {
		for _, i := range w.instances {
			if i.sees != nil {
				i.Observe(i.sees, i.tracker.Step(time.Now(), i.sees, nil))
			}
		}
		if time.Sleep(time.Second); time.Now().Second()%10 == 0 {
			w.alarms.Evaluate()
		}
	}
}

// becomes takes an alarm's resource in the template, with "no " before it for OK.
func (w *world) becomes(state string, within time.Duration) {
	w.Helper()
	for deadline := time.Now().Add(within); !w.is(state); w.pass(time.Second) {
		if !time.Now().Before(deadline) {
			w.Fatalf("want %s within %s", state, within)
		}
	}
}

func (w *world) stays(state string, length time.Duration) {
	w.Helper()
	for began := time.Now(); time.Since(began) < length; w.pass(time.Second) {
		if !w.is(state) {
			w.Fatalf("want %s for %s, and it lasted %s", state, length, time.Since(began))
		}
	}
}

func (w *world) is(state string) bool {
	resource, negated := strings.CutPrefix(state, "no ")
	return w.alarms.Firing(resource) != negated
}

func (w *world) wantLatest(want string) {
	w.Helper()
	calls := w.api.Calls()
	if len(calls) == 0 {
		w.Fatalf("nothing was accepted: %+v", w.instances[0].Status())
	}
	values := calls[len(calls)-1].Values
	var got []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		got = append(got, fmt.Sprint(name, "=", values[name]))
	}
	if strings.Join(got, " ") != want {
		w.Errorf("got  %s\nwant %s", strings.Join(got, " "), want)
	}
}

func TestARollIsHeldBackAndAnIncidentPages(t *testing.T) {
	story(t, func(w *world) {
		const figures = "UnderMinIsrPartitions=0 UnderReplicatedPartitions=7"
		i := w.settled()
		if starved := w.alarms.Starved(); starved != nil {
			w.Errorf("nothing that is published reaches the alarms %v", starved)
		}
		i.sees = &restarting
		w.pass(time.Second)
		w.wantLatest("BrokersExpected=3 BrokersListed=2 Incident=0 OfflinePartitions=0 Page=0 Seeing=1 Suppress=1 " + figures + " Veto=0")
		w.becomes("Suppressor", 10*time.Second)
		w.stays("Suppressor", 2*time.Minute)

		i.sees = &overdue
		w.pass(time.Second)
		w.wantLatest("BrokersExpected=3 BrokersListed=2 Incident=1 OfflinePartitions=0 Page=1 Seeing=1 Suppress=0 " + figures + " Veto=1")
		w.becomes("Page", 10*time.Second)
		w.stays("no Suppressor", time.Minute)
		w.stays("Page", time.Minute)
		i.sees = &healthy
		w.becomes("no Page", 100*time.Second)
	})
}

func TestADeadDaemonStopsSuppressingAndPages(t *testing.T) {
	story(t, func(w *world) {
		i := w.settled()
		i.sees = &restarting
		w.becomes("Suppressor", 10*time.Second)
		i.die()
		w.becomes("no Suppressor", 40*time.Second)
		w.becomes("Page", w.evaluationRange+time.Minute)
	})
}

func TestAStuckLoopStopsSuppressingAndPages(t *testing.T) {
	story(t, func(w *world) {
		i := w.settled()
		i.sees = &restarting
		w.becomes("Suppressor", 10*time.Second)
		i.sees = nil
		w.becomes("no Suppressor", 40*time.Second)
		w.becomes("Page", w.evaluationRange+time.Minute) // it publishes nothing, as if dead
	})
}

func TestBlindnessPagesOnlyIfNoInstanceSees(t *testing.T) {
	story(t, func(w *world) {
		a, b := w.settled(), w.settled()
		a.sees = &blind
		w.stays("no Page", 4*time.Minute)
		a.die()
		w.stays("no Page", 2*time.Minute)
		b.sees = &blind
		w.stays("no Page", 90*time.Second)
		w.wantLatest("Seeing=0 Suppress=0 Veto=0")
		w.becomes("Page", 90*time.Second)
		w.wantLatest("Page=1 Seeing=0 Suppress=0 Veto=0")
	})
}

func TestAProcessThatIsNeverBlindForLongEnoughStillPages(t *testing.T) {
	story(t, func(w *world) {
		w.settled().die()
		for range w.evaluationRange/time.Minute + 1 {
			i := w.start(&blind)
			w.pass(time.Minute)
			i.die()
		}
		w.stays("Page", time.Second)
	})
}

func TestOnlyAnInstanceThatCanTellClearsAPage(t *testing.T) {
	story(t, func(w *world) {
		witness, other := w.settled(), w.settled()
		witness.sees = &overdue
		w.becomes("Page", 10*time.Second)
		w.stays("Page", time.Minute)
		other.sees = &blind
		witness.die()
		newcomer := w.start(&missedIt)
		w.stays("Page", w.evaluationRange+time.Minute)
		newcomer.sees = &healthy
		w.becomes("no Page", 20*time.Second)
	})
}

func TestARestartOfRollcallDuringARollDoesNotPage(t *testing.T) {
	story(t, func(w *world) {
		w.settled().die()
		w.stays("no Page", time.Minute)
		w.start(&missedIt)
		w.stays("no Page", w.evaluationRange+time.Minute)
	})
}

func TestAVetoBeatsAnotherInstancesSuppress(t *testing.T) {
	story(t, func(w *world) {
		a, b := w.settled(), w.settled()
		a.sees = &restarting
		w.becomes("Suppressor", 10*time.Second)
		w.pass(3 * time.Second)
		b.sees = &vetoing
		w.becomes("no Suppressor", 10*time.Second)
		w.stays("no Suppressor", 2*time.Minute)
		b.die()
		w.becomes("Suppressor", 40*time.Second)
	})
}

func TestABriefPageOutlastsAnOutage(t *testing.T) {
	story(t, func(w *world) {
		i := w.settled()
		w.api.Fail(http.StatusServiceUnavailable, "InternalServiceFault")
		w.pass(40 * time.Second)
		i.sees = &overdue
		w.pass(time.Second)
		i.sees = &healthy
		w.stays("no Page", 80*time.Second)
		if got := i.Status().Receivers[0].Trouble(); got != "Cannot notify cloudwatch: it answered 503 InternalServiceFault." {
			w.Errorf("the status has %q", got)
		}
		w.api.Fail(0, "")
		w.becomes("Page", 26*time.Second)
		w.becomes("no Page", 100*time.Second)
	})
}

// The guide works out the bill from these.
func TestTheNumberOfCalls(t *testing.T) {
	story(t, func(w *world) {
		i := w.settled()
		for sees, want := range map[*detector.Assessment]int{&healthy: 2, &restarting: 6} {
			i.sees = sees
			w.pass(time.Second)
			before := w.api.Requests()
			if w.pass(time.Minute); w.api.Requests()-before != want {
				w.Errorf("%s: %d calls in a minute, want %d", sees.Verdict, w.api.Requests()-before, want)
			}
		}
	})
}
