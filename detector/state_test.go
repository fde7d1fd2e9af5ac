package detector_test

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rollcall/detector"
	"rollcall/internal/testkit/testtool"
)

// midRestart leaves something in most parts of the state.
func midRestart(t *testing.T) *stage {
	s := newStage(t)
	for command := range strings.SplitSeq("brokers 1@az-a 2@az-b 3@az-c 4@az-a; topic orders on=1,2,3 partitions=2; topic logs on=1,2,3; deny reassignments; wait 10s; "+
		"kill 1; start 1; rejoin 1; wait 20s; stop 3; start 3; lag 3 9000 -10/s; wait 10s; min-isr orders 1; min-isr logs 1; add-replica logs 4; "+
		"topic fresh on=1,4 min_isr=1; stop 2; wait 3s", "; ") {
		s.run(command)
	}
	return s
}

// asFirstReleased begins midRestart's event at its crash, and not at the silence before that.
func asFirstReleased(e detector.Event) detector.Event {
	e.Timeline, e.Brokers[0].Silent = e.Timeline[1:], 0
	e.Start = e.Timeline[0].At
	e.ID = e.Start.Format("20060102T150405Z")
	return e
}

func withoutWording(e detector.Event) *detector.Event {
	e.Timeline = slices.Clone(e.Timeline)
	for i := range e.Timeline {
		e.Timeline[i].Sentence = ""
	}
	return &e
}

// The fixture is what the first release wrote. It is never rewritten.
func TestStateOfVersion1StillOpens(t *testing.T) {
	s := midRestart(t)
	want := s.detector
	got, err := detector.Restore(s.config, []byte(testtool.ReadFile(t, "testdata/state-v1.json")), nil)
	if err != nil {
		t.Fatal(err)
	}
	for range 30 {
		o := s.observe()
		restored, fresh := got.Step(o), want.Step(o)
		restored.Event, fresh.Event = withoutWording(*restored.Event), withoutWording(asFirstReleased(*fresh.Event))
		if got, want := asJSON(t, restored), asJSON(t, fresh); got != want {
			t.Fatalf("at %s:\n got %s\nwant %s", o.At.Format(time.TimeOnly), got, want)
		}
	}
}

// The second fixture is from the release that added what clients meet. Neither is ever rewritten.
func TestNothingInAReleasedStateIsDropped(t *testing.T) {
	for _, path := range []string{"testdata/state-v1.json", "testdata/state-v1-clients.json"} {
		released := []byte(testtool.ReadFile(t, path))
		d, err := detector.Restore(detector.DefaultConfig(), released, nil)
		testtool.Must(t, err)
		saved, err := d.Save()
		testtool.Must(t, err)
		var want, got map[string]any
		testtool.Must(t, errors.Join(json.Unmarshal(released, &want), json.Unmarshal(saved, &got)))
		if diff := cmp.Diff(want, got, cmp.FilterPath(isAddedKey, cmp.Ignore())); diff != "" {
			t.Errorf("%s (-released +saved again):\n%s", path, diff)
		}
	}
}

func TestAnIncidentOfTheFirstReleaseKeepsItsLastCause(t *testing.T) {
	const lastCause = `"last_cause":"2026-03-14T03:03:25Z","verdict"`
	later := testtool.ReadFile(t, "testdata/state-v1-clients.json")
	first := strings.Replace(later, lastCause, `"verdict"`, 1)
	d, err := detector.Restore(detector.DefaultConfig(), []byte(first), nil)
	testtool.Must(t, err)
	if saved, err := d.Save(); err != nil || first == later || !strings.Contains(string(saved), lastCause) {
		t.Errorf("%v in %s", err, saved)
	}
}

func isAddedKey(path cmp.Path) bool {
	_, isKey := path.Last().(cmp.MapIndex)
	released, _ := path.Last().Values()
	return isKey && !released.IsValid()
}

func TestAPageInStateOfVersion1CanBeClosedByADeclaration(t *testing.T) {
	s := newStage(t)
	s.play("set restart_budget 1m\nbrokers 1 2 3\ntopic orders\nwait 10s\nstop 2\nwait 70s\n")
	saved, err := s.detector.Save()
	released := strings.Replace(string(saved), `"overran":{"broker_overdue":[2]},`, "", 1)
	if err != nil || released == string(saved) {
		t.Fatalf("%v in %s", err, saved)
	}
	if s.detector, err = detector.Restore(s.config, []byte(released), nil); err != nil {
		t.Fatal(err)
	}
	if s.play("declare maintenance 1h brokers=2\nwait 1s\n"); s.latest.Verdict != detector.Maintenance {
		s.fail("the page stays")
	}
}

func TestRestoreRefusesWhatItCannotRead(t *testing.T) {
	for saved, want := range map[string]string{
		``:                                   "unexpected end of JSON",
		`{"version":1,"brokers":[`:           "unexpected end of JSON",
		`{"name":"something else"}`:          "incomplete",
		`{"version":1,"brokers":[null]}`:     "incomplete",
		`{"version":1,"confirming":null}`:    "incomplete",
		`{"version":2,"brokers":"reshaped"}`: "has version 2",
	} {
		if _, err := detector.Restore(detector.DefaultConfig(), []byte(saved), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Restore(%s) = %v, want %q", saved, err, want)
		}
	}
}

func FuzzRestore(f *testing.F) {
	saved, err := os.ReadFile("testdata/state-v1.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(saved)
	f.Fuzz(func(t *testing.T, saved []byte) {
		d, err := detector.Restore(detector.DefaultConfig(), saved, nil)
		if err != nil {
			return
		}
		s := midRestart(t)
		for range 3 {
			if a := d.Step(s.observe()); a.Summary == "" {
				t.Fatal("no summary")
			}
		}
	})
}
