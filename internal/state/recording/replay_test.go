package recording

import (
	"bytes"
	"runtime"
	"slices"
	"testing"
	"time"
	"weak"

	"rollcall/detector"
	"rollcall/internal/testkit/observetest"
)

// A night is a detector watching a cluster, with its events recorded.
type night struct {
	t        testing.TB
	cluster  *observetest.Cluster
	config   detector.Config
	detector *detector.Detector
	recorder *Recorder
	files    map[string][]byte
	latest   *detector.Assessment
	declared []detector.Declaration
}

func newNight(t testing.TB, cluster *observetest.Cluster) *night {
	n := &night{t: t, cluster: cluster, config: detector.DefaultConfig(), files: map[string][]byte{}}
	n.config.RestartBudget, n.config.Linger = time.Minute, 20*time.Second
	n.detector = detector.New(n.config)
	n.recorder = NewRecorder(n.detector, n.config, nil, "test")
	return n
}

func smallNight(t testing.TB) *night { return newNight(t, observetest.New("alpha", 3, 2, 3)) }

func (n *night) watch(seconds int) {
	for range seconds {
		o := n.cluster.Observe()
		o.Declarations = n.declared
		n.latest = n.detector.Step(o)
		event := ""
		if n.latest.Event != nil {
			event = n.latest.Event.ID
		}
		must(n.t, n.recorder.Record(Round{o, JudgementOf(n.latest)}, event))
	}
	chunks, err := n.recorder.Flush()
	must(n.t, err)
	for _, c := range chunks {
		n.files[c.Event] = append(n.files[c.Event], c.Data...)
	}
}

func (n *night) restartDaemon() {
	state, err := n.detector.Save()
	must(n.t, err)
	n.detector, err = detector.Restore(n.config, state, nil)
	must(n.t, err)
	n.recorder = NewRecorder(n.detector, n.config, state, "test")
	n.cluster.Unwatched(2 * time.Second)
}

// overdue keeps broker 2 away for about 90 seconds, with a restart of the daemon after 40.
func overdue(t testing.TB) (file []byte, event *detector.Event) {
	n := smallNight(t)
	n.watch(100)
	n.cluster.Stop(2)
	n.watch(40)
	n.restartDaemon()
	n.watch(48)
	n.cluster.Start(2)
	for n.latest.Ended == nil {
		n.watch(1)
	}
	return n.files[n.latest.Ended.ID], n.latest.Ended
}

func replay(t *testing.T, file []byte, restartBudget time.Duration) *Replay {
	t.Helper()
	r, err := Judge(bytes.NewReader(file), func(c detector.Config) (detector.Config, error) {
		c.RestartBudget, c.PollInterval = restartBudget, time.Hour
		return c, nil
	})
	must(t, err)
	return r
}

func TestReplayGivesWhatWasLive(t *testing.T) {
	file, event := overdue(t)
	r := replay(t, file, time.Minute)
	if r.Differing != 0 || len(r.Overrides) != 0 || len(r.Resumed) != 1 || r.Live.FirstIncident.IsZero() {
		t.Errorf("got %+v", r)
	}
	wantSame(t, event, r.Outcome)
	if lead := event.Start.Sub(r.Start); lead < stretchLength || lead > 2*stretchLength+2*time.Second {
		t.Errorf("the recording begins %v before the event", lead)
	}
}

func TestReplayKnowsWhatWasDeclared(t *testing.T) {
	n := smallNight(t)
	n.watch(1)
	declare := func(kind detector.DeclarationKind, length time.Duration) detector.Declaration {
		return detector.Declaration{ID: string(kind), Kind: kind, Brokers: []detector.BrokerID{2}, Start: n.latest.At, End: n.latest.At.Add(length), Reason: "disk swap"}
	}
	// It is older than the lead-in.
	n.declared = []detector.Declaration{declare(detector.DeclaredMaintenance, 5*time.Minute)}
	end := n.declared[0].End
	n.watch(100)
	n.cluster.Stop(2)
	n.watch(90)
	n.restartDaemon()
	n.declared = append(slices.Clip(n.declared), declare(detector.SuppressOff, 10*time.Second))
	n.watch(120)

	r := replay(t, n.files[n.latest.Event.ID], time.Minute)
	if r.Differing != 0 || !r.Replayed.FirstIncident.Equal(end) || len(r.Replayed.Changes) != 5 {
		t.Errorf("got %+v", r)
	}
	wantSame(t, n.latest.Event, r.Outcome)
}

func TestOtherBudgetsMoveThePage(t *testing.T) {
	file, _ := overdue(t)

	sooner := replay(t, file, 30*time.Second)
	wantSame(t, []Override{{"ROLLCALL_RESTART_BUDGET", "1m", "30s"}}, sooner.Overrides)
	wantSame(t, 30*time.Second, sooner.Live.FirstIncident.Sub(sooner.Replayed.FirstIncident))

	never := replay(t, file, 5*time.Minute)
	if !never.Replayed.FirstIncident.IsZero() || never.Replayed.Suppressed <= never.Live.Suppressed {
		t.Errorf("got %+v", never.Replayed)
	}
}

func TestReplayDoesNotInheritAnIncidentThatItNeverHad(t *testing.T) {
	n := smallNight(t)
	n.watch(5)
	n.cluster.Stop(2)
	n.watch(70)
	wantSame(t, detector.Incident, n.latest.Verdict)
	n.restartDaemon()
	n.watch(10)

	r := replay(t, n.files[n.latest.Event.ID], time.Hour)
	if !r.Replayed.FirstIncident.IsZero() || r.Escalation == nil {
		t.Errorf("got %+v", r)
	}
}

func TestReplayNoticesAnotherVerdict(t *testing.T) {
	file, _ := overdue(t)
	edited := bytes.Replace(unzip(t, file), []byte(`"verdict":"maintenance","reasons"`), []byte(`"verdict":"degraded","reasons"`), 1)
	if r := replay(t, zip(t, edited), time.Minute); r.Differing == 0 {
		t.Error("it found no difference")
	}
}

func TestEachEventHasItsOwnRecording(t *testing.T) {
	n := smallNight(t)
	for _, quiet := range []int{3, 0, 200} {
		n.watch(1 + quiet)
		n.cluster.Stop(1)
		n.watch(10)
		n.cluster.Start(1)
		for n.latest.Event != nil {
			n.watch(1)
		}
	}
	wantSame(t, 3, len(n.files))
	for id, file := range n.files {
		if r := replay(t, file, time.Minute); r.Differing != 0 || r.Outcome.ID != id || r.Outcome.End.IsZero() {
			t.Errorf("%s: got %+v", id, r)
		}
	}
}

func TestLeadInLetsGoOfALargeClusterThatHasChanged(t *testing.T) {
	n := newNight(t, observetest.New("alpha", 3, 1, 1))
	var topics []weak.Pointer[detector.Topic]
	o := n.cluster.Observe()
	partitions := slices.Repeat(slices.Collect(o.Metadata.Topics[0].Partitions()), 20_000)
	for range 20 {
		o.Metadata = new(*o.Metadata)
		o.Metadata.Topics = []*detector.Topic{detector.NewTopic("large", [16]byte{}, partitions)}
		topics = append(topics, weak.Make(o.Metadata.Topics[0]))
		must(t, n.recorder.Record(Round{Observation: o}, ""))

		runtime.GC()
		kept := 0
		for _, superseded := range topics[:len(topics)-1] {
			kept += topicBytes(superseded.Value())
		}
		if kept > leadInBytes {
			t.Fatalf("%d bytes of old topics are alive", kept)
		}
	}
	runtime.KeepAlive(n)
}

// BenchmarkRecord is 200,000 partitions on 30 brokers. "step" is the detector's
// own work on the same change, to compare with.
func BenchmarkRecord(b *testing.B) {
	cluster := observetest.New("alpha", 30, 4000, 50)
	observe := func() Round { return Round{cluster.Observe(), Judgement{Verdict: detector.Healthy}} }
	rounds := [2]Round{observe()}
	cluster.Stop(7)
	rounds[1] = observe()
	run := func(name string, work func(i int) []byte) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			size := 0
			for i := 1; b.Loop(); i++ {
				size += len(work(i))
			}
			b.ReportMetric(float64(size)/float64(b.N), "file-B/op")
		})
	}
	w := NewWriter(Part{Baseline: &rounds[0]})
	write := func(r Round) []byte {
		w.Write(r)
		data, err := w.Flush()
		must(b, err)
		return data
	}
	write(rounds[0])
	d := detector.New(detector.DefaultConfig())

	run("start", func(int) []byte { return encode(b, Part{}, rounds[0]) })
	run("unchanged", func(int) []byte { return write(rounds[0]) })
	run("departure", func(i int) []byte { return write(rounds[i%2]) })
	run("step", func(i int) []byte { d.Step(rounds[i%2].Observation); return nil })
}
