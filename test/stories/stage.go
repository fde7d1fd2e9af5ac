// Package stories does things to real Kafka clusters, and holds the built rollcall to what it must conclude.
// Each story first proves, from Kafka's own answers, that its fault really happened.
// The stories are not in test files, so that the version matrix can play them too.
package stories

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/testkit/kafkatest"
	. "rollcall/internal/testkit/rollcalltest"
)

// The daemon's defaults, and the margins that stories allow it.
const (
	poll    = 5 * time.Second
	confirm = 10 * time.Second
	// prompt is for what rollcall learns from a broker's starting or ceasing to answer, and from its own timers.
	prompt = 3 * time.Second
	// noticed is for what it learns at its next poll.
	noticed = poll + prompt
)

// orders is on every stage: six partitions on brokers 1 to 3, with min ISR 2, under an acks=all producer.
const orders = "orders"

// A Story begins with a whole cluster. Unless it is the last on its stage, it leaves one too.
type Story func(*testing.T, *Stage)

// Stage is the cluster on which a story plays.
type Stage struct {
	*kafkatest.Cluster
	writes  *kafkatest.Producer
	daemons int
}

// Play tells the stories in turn, as subtests on one cluster. After a failure the rest get a new cluster.
func Play(t *testing.T, options kafkatest.Options, stories ...Story) {
	t.Helper()
	Binary(t) // no slot is held while it builds
	shared := kafkatest.Share(t, withDefaults(options), createOrders)
	for _, story := range stories {
		shared.Run(t, story.name(), func(t *testing.T, cluster *kafkatest.Cluster) {
			story(t, &Stage{Cluster: cluster, writes: cluster.Produce(t, orders)})
		})
	}
}

func (story Story) name() string {
	name := runtime.FuncForPC(reflect.ValueOf(story).Pointer()).Name()
	return name[strings.LastIndex(name, ".")+1:]
}

func withDefaults(options kafkatest.Options) kafkatest.Options {
	if options.Racks == nil {
		options.Racks = []string{"az-a", "az-b", "az-c"}
	}
	properties := kafkatest.Properties{
		// A follower at the lowest throttle then falls behind the producer, though its offsets advance.
		"replica.fetch.response.max.bytes": "50000",
	}
	maps.Copy(properties, options.Properties)
	options.Properties = properties
	return options
}

func createOrders(t *testing.T, cluster *kafkatest.Cluster) {
	t.Helper()
	cluster.CreateTopic(t, kafkatest.Topic{Name: orders, Replicas: kafkatest.Spread(6, 1, 2, 3), MinISR: 2})
}

// addTopic creates a topic for this story alone, and writes to it.
func (s *Stage) addTopic(t *testing.T, name string, minISR int, replicas [][]int) *kafkatest.Producer {
	t.Helper()
	s.CreateTopic(t, kafkatest.Topic{Name: name, Replicas: replicas, MinISR: minISR})
	t.Cleanup(func() {
		if !t.Failed() {
			s.DeleteTopic(t, name)
		}
	})
	return s.Produce(t, name)
}

// serve starts a daemon on the cluster. With go test -artifacts, its recordings are kept.
func (s *Stage) serve(t *testing.T, settings Settings) *Daemon {
	t.Helper()
	d := New(t, settings)
	d.Settings["ROLLCALL_BROKERS"] = cmp.Or(settings["ROLLCALL_BROKERS"], s.Bootstrap())
	s.daemons++
	d.Settings["ROLLCALL_STATE_DIR"] = filepath.Join(t.ArtifactDir(), "state-"+strconv.Itoa(s.daemons))
	d.Start(t)
	return d
}

// watch is serve on a healthy cluster, and waits until the daemon says so.
func (s *Stage) watch(t *testing.T, settings Settings) *Daemon {
	t.Helper()
	d := s.serve(t, settings)
	d.Eventually(t, time.Now(), noticed, Verdict("healthy"), Not(Suppressing()), Not(Vetoing()))
	return d
}

// heal waits for the cluster to be whole, and wants each daemon to call it healthy after the confirm time.
// It returns when the last did.
func (s *Stage) heal(t *testing.T, daemons ...*Daemon) (healthy time.Time) {
	t.Helper()
	whole := s.WaitWhole(t)
	for _, d := range daemons {
		healthy = d.Eventually(t, whole, confirm+noticed, Verdict("healthy"))
	}
	return healthy
}

// stop returns when SIGTERM was sent and when the port closed. The broker left its ISRs between the two.
func (s *Stage) stop(t *testing.T, broker int) (signalled, closed time.Time) {
	t.Helper()
	signalled = time.Now()
	closed = s.Broker(broker).Stop(t)
	s.WaitUnlisted(t, broker)
	return signalled, closed
}

// moveOrders reassigns that topic, and returns when that is over.
func (s *Stage) moveOrders(t *testing.T, replicas [][]int) time.Time {
	t.Helper()
	s.Reassign(t, orders, replicas)
	return s.WaitUntil(t, "the move to end", func(v kafkatest.View) bool {
		return v.Topic(orders).Count(func(p kafkatest.Partition) bool { return slices.Equal(p.Replicas, replicas[p.Index]) }) == len(replicas)
	})
}

// loadedController is the broker that is the active controller. One that holds nothing is first made to hand over.
func (s *Stage) loadedController(t *testing.T) *kafkatest.Node {
	t.Helper()
	controller := s.ActiveController(t)
	if !slices.Contains(s.View(t).Topic(orders).Partitions[0].Replicas, controller.ID) {
		controller.Stop(t)
		controller.Start(t)
		s.WaitWhole(t)
	}
	return s.ActiveController(t)
}

// bystander is a broker that is not the active controller.
func (s *Stage) bystander(t *testing.T) *kafkatest.Node {
	t.Helper()
	return s.Broker(s.ActiveController(t).ID%len(s.Brokers) + 1)
}

// status is the daemon's latest assessment.
func status(t *testing.T, d *Daemon) (a detector.Assessment) {
	t.Helper()
	_, body := d.Get(t, "/api/v1/status")
	if err := json.Unmarshal([]byte(body), &a); err != nil {
		t.Fatalf("%v in %s", err, body)
	}
	return a
}

// wantEventFromSilence wants the open event, and the broker's part in it, to begin when that broker ceased to answer.
func wantEventFromSilence(t *testing.T, d *Daemon, broker int, silenced time.Time) {
	t.Helper()
	e, id := status(t, d).Event, detector.BrokerID(broker) //nolint:gosec // a small id
	if e == nil || e.Start.Sub(silenced).Abs() > prompt ||
		!slices.ContainsFunc(e.Brokers, func(part detector.EventBroker) bool { return part.ID == id && part.Silent > 0 }) {
		t.Fatalf("want an event from broker %d's silence at %v; got %+v", broker, silenced, e)
	}
	if !slices.ContainsFunc(e.Timeline, func(entry detector.Entry) bool {
		return entry.State == detector.StateSilent && *entry.Broker == id && entry.At.Equal(e.Start)
	}) {
		t.Errorf("the timeline does not begin with that silence: %+v", e.Timeline)
	}
}

// prove fails a story whose fault did not happen as planned.
func prove(t *testing.T, holds bool, format string, args ...any) {
	t.Helper()
	if !holds {
		t.Fatalf("the story itself went wrong: "+format, args...)
	}
}

// paging is an incident for that reason, which lets every alert through.
func paging(reason string) Condition {
	return All(Verdict("incident"), Reason(reason), Not(Suppressing()), Vetoing())
}

// excused is maintenance, with alerts held back.
func excused() Condition { return All(Verdict("maintenance"), Suppressing(), Not(Vetoing())) }

// crashed is a crash, with alerts held back.
func crashed() Condition { return All(Verdict("degraded"), Reason("broker_crashed"), Suppressing()) }

// names holds when the reason points at that broker.
func names(reason string, broker int) Condition {
	return Metric("rollcall_reason_broker", "reason", reason, "broker", strconv.Itoa(broker)).Is(1)
}

// wantPage wants the first page no sooner than one moment and, for that reason, no later than another.
func wantPage(t *testing.T, d *Daemon, reason string, earliest, latest time.Time) time.Time {
	t.Helper()
	paged := d.Between(t, earliest, latest, paging(reason))
	d.Throughout(t, time.Time{}, earliest, Not(Verdict("incident")))
	return paged
}

// neverAlarmed wants a daemon to have raised neither page nor ticket in all its life.
func neverAlarmed(t *testing.T, d *Daemon) {
	t.Helper()
	d.Never(t, time.Time{}, Verdict("degraded", "incident"))
}

// neverPaged wants a daemon to have seen no incident in all its life.
func neverPaged(t *testing.T, d *Daemon) {
	t.Helper()
	d.Never(t, time.Time{}, Verdict("incident"))
}
