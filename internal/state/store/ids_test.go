package store

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/testkit/observetest"
)

// eventFiles are the events and recordings in dir.
func eventFiles(t *testing.T, dir string) map[string]string {
	all := files(t, dir)
	maps.DeleteFunc(all, func(path, _ string) bool { return !strings.Contains(path, "/") })
	return all
}

func idsOf(p *process) (ids []string) {
	for _, e := range p.History().Events() {
		ids = append(ids, e.ID)
	}
	return ids
}

// Every new cluster's clock starts at the same instant, so each of these
// events is born in the same nanosecond as the first.
func TestEventsOfOneSecondKeepTheirOwnFiles(t *testing.T) {
	removeState := func(t *testing.T, dir string) { must(t, os.Remove(filepath.Join(dir, "state.json"))) }
	for name, c := range map[string]struct {
		cluster string
		between func(t *testing.T, dir string)
	}{
		"another cluster": {"beta", func(*testing.T, string) {}},
		"lost state":      {"alpha", removeState},
		"refused state":   {"alpha", func(t *testing.T, dir string) { put(t, dir, map[string]string{"state.json": "{"}) }},
		"only the recording is left": {"alpha", func(t *testing.T, dir string) {
			removeState(t, dir)
			must(t, os.RemoveAll(filepath.Join(dir, "events")))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, dir string, alpha *observetest.Cluster) {
				restarting(t, dir, alpha).kill()
				c.between(t, dir)
				before := eventFiles(t, dir)

				cluster := newCluster(c.cluster)
				second := restarting(t, dir, cluster)
				wantSame(t, pastEvent+"-2", second.now.Event.ID)
				second.kill()

				resumed := start(t, dir, cluster)
				resumed.watch(1)
				event := resumed.finishEvent()
				wantSame(t, pastEvent+"-2", event.ID)
				resumed.stop()
				wantUntouched(t, dir, before)
				wantSame(t, len(before)+2, len(eventFiles(t, dir)))
				wantSame(t, event, wantExactReplay(t, dir, event.ID, 2).Outcome)
				wantSame(t, event, start(t, dir, cluster).History().Events()[0])
			})
		})
	}
}

func TestSetAsideStateResumesItsOwnEvent(t *testing.T) {
	inBubble(t, func(t *testing.T, dir string, alpha *observetest.Cluster) {
		restarting(t, dir, alpha).stop()
		restarting(t, dir, newCluster("beta")).stop()
		betas := files(t, dir)
		maps.DeleteFunc(betas, func(path, _ string) bool { return !strings.Contains(path, "-2.") && path != "state_2.json" })
		wantSame(t, 3, len(betas))

		p := start(t, dir, alpha)
		p.watch(1)
		event := p.finishEvent()
		wantSame(t, pastEvent, event.ID)
		wantSame(t, event, wantExactReplay(t, dir, pastEvent, 2).Outcome)
		wantUntouched(t, dir, betas)
	})
}

// A release that let one event replace another may have left this behind.
func TestResumedEventGivesWayToAnotherInItsFile(t *testing.T) {
	inBubble(t, func(t *testing.T, dir string, alpha *observetest.Cluster) {
		restarting(t, dir, alpha).stop()
		path := "events/" + pastEvent + ".json"
		put(t, dir, map[string]string{path: strings.Replace(files(t, dir)[path], `"alpha"`, `"beta"`, 1)})
		before := eventFiles(t, dir)

		p := start(t, dir, alpha)
		p.watch(1)
		wantSame(t, pastEvent+"-2", p.finishEvent().ID)
		wantUntouched(t, dir, before)
	})
}

func TestClockSetBackRepeatsNoID(t *testing.T) {
	for _, onDisk := range []bool{true, false} {
		inBubble(t, func(t *testing.T, dir string, cluster *observetest.Cluster) {
			if !onDisk {
				dir = ""
			}
			p := restarting(t, dir, cluster)
			first := p.finishEvent()
			want := []string{first.ID}
			for n := 2; n <= 11; n++ {
				back := first.Start.Sub(p.now.At) - time.Second
				cluster.Unwatched(back)
				cluster.Stop(2)
				o := cluster.Observe()
				o.First, o.ClockStep = false, back
				p.step(o)
				p.finishEvent()
				want = append([]string{fmt.Sprint(first.ID, "-", n)}, want...)
			}
			if onDisk {
				p.stop()
				p = start(t, dir, cluster)
			}
			wantSame(t, want, idsOf(p))

			mux := http.NewServeMux()
			p.History().Register(mux, "prod")
			for _, path := range []string{want[0], want[0] + ".md"} {
				response := httptest.NewRecorder()
				mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/api/v1/events/"+path, nil))
				if !strings.Contains(response.Body.String(), want[0]) {
					t.Errorf("%s: %s", path, response.Body)
				}
			}
		})
	}
}

// The second daemon names its event before it may read the directory.
func TestTakingOverReplacesNoEvent(t *testing.T) {
	inBubble(t, func(t *testing.T, dir string, alpha *observetest.Cluster) {
		first, cluster := restarting(t, dir, alpha), newCluster("alpha")
		second := restarting(t, dir, cluster)
		wantSame(t, first.now.Event.ID, second.now.Event.ID)
		first.kill()
		before := eventFiles(t, dir)

		second.watch(int((takeoverAfter + 2*retryInterval).Seconds()))
		event := second.finishEvent()
		wantUntouched(t, dir, before)
		wantSame(t, []string{pastEvent + "-2", pastEvent}, idsOf(second))
		wantSame(t, event, wantExactReplay(t, dir, event.ID, 2).Outcome)
	})
}

func TestEventThatEndedBeforeTheDiskAppearedReplacesNone(t *testing.T) {
	inBubble(t, func(t *testing.T, dir string, alpha *observetest.Cluster) {
		first := restarting(t, dir, alpha)
		first.finishEvent()
		first.stop()
		before := eventFiles(t, dir)
		must(t, os.Rename(dir, dir+".unmounted"))
		must(t, os.WriteFile(dir, nil, 0o644))

		cluster := newCluster("alpha")
		second := restarting(t, dir, cluster)
		event := second.finishEvent()
		must(t, os.Remove(dir))
		must(t, os.Rename(dir+".unmounted", dir))
		second.stop()
		wantUntouched(t, dir, before)
		wantSame(t, []*detector.Event{withID(event, pastEvent+"-2"), first.now.Ended}, start(t, dir, cluster).History().Events())
	})
}

func TestPruningKeepsTheLaterOfOneSecond(t *testing.T) {
	dir := t.TempDir()
	kept := map[string]string{pastEvent + "-10.x": "", openEvent + ".x": ""}
	put(t, dir, kept)
	put(t, dir, map[string]string{pastEvent + ".x": "", pastEvent + "_2.x": "", pastEvent + "-2.x": "", pastEvent + "-9_2.x": ""})
	must(t, shelf{dir, ".x", func(io.Reader) error { return nil }}.prune("", 2, 1))
	wantSame(t, kept, files(t, dir))
}
