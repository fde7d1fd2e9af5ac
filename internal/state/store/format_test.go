package store

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/state/history"
	"rollcall/internal/state/recording"
	"rollcall/internal/testkit/observetest"
)

var update = flag.Bool("update", false, "rewrite testdata, which is right only for a new version")

// The fixture is the directory of a daemon that was killed during its second event.
const (
	fixture   = "testdata/v1"
	pastEvent = "20260314T031407Z"
	openEvent = "20260314T031438Z"
)

func writeFixture(t *testing.T, dir string, cluster *observetest.Cluster) {
	p := restarting(t, dir, cluster)
	p.finishEvent()
	cluster.Stop(2)
	p.watch(10)
	p.kill()
	must(t, os.RemoveAll(fixture))
	must(t, os.CopyFS(fixture, os.DirFS(dir)))
}

// Only the reading is checked: what was judged and said then may since have been corrected.
func TestVersion1IsStillRead(t *testing.T) {
	if *update {
		inBubble(t, writeFixture)
	}
	inBubble(t, func(t *testing.T, dir string, cluster *observetest.Cluster) {
		must(t, os.CopyFS(dir, os.DirFS(fixture)))
		cluster.Stop(2)
		cluster.Unwatched(50 * time.Second)
		p := start(t, dir, cluster)
		p.watch(1)
		p.wantNoProblem()
		p.want(detector.BrokerRestarting, true)
		wantSame(t, "03:16:38", p.now.Escalation.At.Format(time.TimeOnly))

		for id, parts := range map[string]int{pastEvent: 1, openEvent: 2} {
			r, err := recording.Judge(strings.NewReader(files(t, dir)[recordingPath(id)]), nil)
			if err != nil || r.Torn || r.Rounds < 10 || len(r.Resumed) != parts-1 {
				t.Errorf("%s: got %+v, %v", id, r, err)
			}
		}

		// Written again, the stored event is the same: no field has been renamed or dropped.
		events := p.History().Events()
		if len(events) != 2 || events[0].ID != openEvent {
			t.Fatalf("got %+v", events)
		}
		written, err := encode(&eventFile{signature{eventFormat, formatVersion}, events[1]})
		must(t, err)
		wantSame(t, files(t, fixture)["events/"+pastEvent+".json"], string(written))
	})
}

func TestAnEventKeepsWhatClientsFelt(t *testing.T) {
	stored := files(t, "testdata/v1-optional")["event.json"]
	event, err := readEvent(strings.NewReader(stored))
	must(t, err)
	want := detector.Felt{Canary: true, WithoutWrites: 4.5, WithoutReads: 3, WithoutCommits: 6, WorstLatency: 6.25}
	wantSame(t, []detector.Felt{want, want}, []detector.Felt{event.Felt, event.Brokers[0].Felt})
	wantSame(t, 7, event.GroupsRebalanced)
	written, err := encode(&eventFile{signature{eventFormat, formatVersion}, event})
	must(t, err)
	wantSame(t, stored, string(written))
}

func TestAnEventKeepsItsDeclarationsAndVoters(t *testing.T) {
	stored := files(t, "testdata/v1-declared")["event.json"]
	event, err := readEvent(strings.NewReader(stored))
	must(t, err)
	wantSame(t, detector.BrokerOverdue, event.Lead)
	wantSame(t, detector.DeclaredMaintenance, event.Timeline[len(event.Timeline)-1].Declaration)
	written, err := encode(&eventFile{signature{eventFormat, formatVersion}, event})
	must(t, err)
	wantSame(t, stored, string(written))
}

func seedWith(f *testing.F, path string) {
	data, err := os.ReadFile(fixture + "/" + path)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(data)
}

// Whatever state is accepted can be gone on from.
func FuzzReadState(f *testing.F) {
	seedWith(f, "state.json")
	f.Fuzz(func(t *testing.T, data []byte) {
		cfg := detector.DefaultConfig()
		state, err := readState(bytes.NewReader(data), cfg)
		if err != nil {
			return
		}
		d, err := detector.Restore(cfg, state.Detector, nil)
		must(t, err)
		cluster := newCluster(state.ClusterID)
		cluster.Stop(2)
		cluster.Unwatched(50 * time.Second)
		d.Step(cluster.Observe())
		cluster.Start(2)
		d.Step(cluster.Observe())
		_, err = d.Save()
		must(t, err)
	})
}

// Whatever event is accepted can be served, and its text stays text.
func FuzzReadEvent(f *testing.F) {
	seedWith(f, "events/"+pastEvent+".json")
	seedWith(f, "events/"+openEvent+".json")
	f.Fuzz(func(t *testing.T, data []byte) {
		event, err := readEvent(bytes.NewReader(data))
		if err != nil {
			return
		}
		var h history.History
		h.Restore([]*detector.Event{event})
		_, err = json.Marshal(h.Events())
		must(t, err)
		markdown := history.Markdown("prod", h.Events()[0])
		if strings.Count(markdown, "<") != strings.Count(markdown, `\<`) || strings.Count(markdown, "\n#") != 4 {
			t.Errorf("markup got through:\n%s", markdown)
		}
	})
}
