package demo

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"rollcall/detector"
	"rollcall/internal/report"
	"rollcall/internal/sim"
)

type performance struct {
	narration   strings.Builder
	assessments []*detector.Assessment
}

// watch plays a story in memory: once, or over and over for the given time.
func watch(t *testing.T, story Story, screen Screen, loopFor time.Duration) *performance {
	p := &performance{}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if loopFor > 0 {
			time.AfterFunc(loopFor, cancel)
		}
		pipes := &sim.Pipes{}
		screen.Writer = &p.narration
		err := Run(ctx, Options{
			Story: story, ClusterName: "kafka", Screen: screen, Once: loopFor == 0,
			Listen: func() (net.Listener, error) { return pipes.Listen("127.0.0.1:19308") },
			pipes:  pipes, hook: func(a *detector.Assessment) { p.assessments = append(p.assessments, a) },
		})
		if err != nil {
			t.Fatal(err)
		}
	})
	return p
}

// verdicts gives each change of the gravest reason, with a + while suppressing.
func (p *performance) verdicts() []string {
	var words []string
	for _, a := range p.assessments {
		word := string(a.Verdict)
		if len(a.Reasons) > 0 {
			word = string(a.Reasons[0].Reason)
		}
		if a.Suppress {
			word += "+"
		}
		words = append(words, word)
	}
	return slices.Compact(words)
}

func (p *performance) events() (kinds []string) {
	for _, a := range p.assessments {
		if a.Ended != nil {
			kinds = append(kinds, strings.TrimSpace(string(a.Ended.Kind)+" "+a.Ended.Operation))
		}
	}
	return kinds
}

func TestEveryStoryAndItsRepeats(t *testing.T) {
	const restart, over = "broker_restarting+ catching_up+ healthy+ ", "healthy "
	want := map[string]struct{ verdicts, events string }{
		"roll": {
			restart + restart + restart + over + "broker_restarting+ catching_up+ broker_restarting+ under_min_isr recovering " + over,
			"rolling_restart, incident",
		},
		"crash":                {"broker_crashed+ healthy+ " + over, "crash"},
		"never-returns":        {"broker_restarting+ broker_overdue recovering " + over, "incident"},
		"flapping":             {"clients_failing recovering " + over, "incident"},
		"lost-quorum":          {"no_controller recovering " + over, "incident"},
		"confluent":            {"broker_crashed+ observer_promoted recovering " + over, "incident"},
		"msk-patching":         {restart + over + restart + over + restart + over, "rolling_restart SECURITY_PATCHING"},
		"msk-express":          {restart + over, "restart BROKER_UPDATE"},
		"msk-express-full-isr": {"broker_restarting+ healthy+ " + over, "restart BROKER_UPDATE"},
		"msk-rebalancing":      {"", ""},
		"msk-healing":          {"broker_crashed+ healthy+ " + over, "crash"},
		"msk-storage":          {"log_dir_offline recovering " + over, "incident"},
		"msk-api-down":         {restart + over, "restart"},
	}
	for _, story := range slices.DeleteFunc(Stories(), func(s Story) bool { return s.parts != nil }) {
		t.Run(story.Name, func(t *testing.T) {
			once := watch(t, story, Screen{Width: 100}, 0)
			t.Log(once.narration.String())
			if diff := cmp.Diff(strings.Fields(over+want[story.Name].verdicts), once.verdicts()); diff != "" {
				t.Error(diff)
			}
			if got := strings.Join(once.events(), ", "); got != want[story.Name].events {
				t.Errorf("events: %q, want %q", got, want[story.Name].events)
			}

			for _, a := range once.assessments {
				if a.Ended != nil && !a.Ended.Felt.Canary {
					t.Errorf("the canary did not run during the %s", a.Ended.Kind)
				}
			}

			// One more than a broker may restart within an event.
			repeats := 4
			if story.tellings > 1 {
				repeats = 2 * story.tellings // more than the time in which clients failed would allow one daemon
			}
			length := once.assessments[len(once.assessments)-1].At.Sub(once.assessments[0].At)
			looped := watch(t, story, Screen{Width: 100}, time.Duration(repeats+1)*length).verdicts()
			if all := strings.Fields(over + strings.Repeat(want[story.Name].verdicts, repeats)); !slices.Equal(looped[:min(len(all), len(looped))], all) {
				t.Errorf("told over and over: %v", looped)
			}
		})
	}
}

func TestTheDefaultStoryIsQuickAndKeepsScore(t *testing.T) {
	p := watch(t, Stories()[0], Screen{Width: 100}, 0)
	first := slices.IndexFunc(p.assessments, func(a *detector.Assessment) bool { return a.Verdict == detector.Maintenance })
	if took := p.assessments[first].At.Sub(p.assessments[0].At); took > 5*time.Second {
		t.Errorf("the first maintenance came after %v", took)
	}
	for _, line := range []string{
		"Pages from rollcall: 0. From an alert on under-replicated partitions: 3.",
		"producer  Writes fail on 33 partitions, with acks=all.",
		"rollcall  incident (under_min_isr): PAGE",
	} {
		if !strings.Contains(p.narration.String(), line) {
			t.Errorf("the narration lacks %q", line)
		}
	}
}

func TestEachChapterEndsWithWhatTheCanaryFelt(t *testing.T) {
	p := watch(t, Stories()[0], Screen{Width: 100}, 0)
	var events []*detector.Event
	for _, a := range p.assessments {
		if a.Ended != nil {
			events = append(events, a.Ended)
		}
	}
	chapters := strings.Split(p.narration.String(), "\n== ")[1:]
	if len(events) != 2 || len(chapters) != 2 {
		t.Fatalf("%d events in %d chapters", len(events), len(chapters))
	}
	if sound := events[0].Felt; !sound.Canary || sound.WithoutWrites+sound.WithoutReads+sound.WithoutCommits > 0 {
		t.Errorf("the sound roll: %+v", sound)
	}
	// Broker 2 is stopped for 12s while broker 1 is behind.
	if hasty := events[1].Felt; min(hasty.WithoutWrites, hasty.WithoutCommits).Duration() < 10*time.Second || hasty.WithoutWrites.Duration() > 20*time.Second {
		t.Errorf("the hasty roll: %+v", hasty)
	}
	for i, chapter := range chapters {
		_, receipt, _ := strings.Cut(strings.Join(strings.Fields(chapter), " "), "What clients felt")
		for _, r := range report.FeltIn(events[i]).Rows {
			if row := strings.Join([]string{r.During, r.Writes, r.Reads, r.Commits, r.WorstLatency}, " "); !strings.Contains(receipt, row) {
				t.Errorf("%q lacks %q", receipt, row)
			}
		}
	}
}

func TestNarrationFitsTheScreen(t *testing.T) {
	for line := range strings.Lines(watch(t, Stories()[0], Screen{Width: 80}, 0).narration.String()) {
		if len(line) > 80+len("\n") || strings.Contains(line, "\x1b") {
			t.Errorf("%q", line)
		}
	}
	if painted := watch(t, Stories()[0], Screen{Width: 80, Color: true}, 0).narration.String(); !strings.Contains(painted, "\x1b[1;31mincident\x1b[0m") {
		t.Errorf("an incident is not red:\n%q", painted)
	}
}

func TestEachClusterOfTheFleetHasItsOwnStory(t *testing.T) {
	narration := watch(t, fleetStory(), Screen{Width: 200}, 0).narration.String()
	t.Log(narration)
	got := map[string][]string{}
	for line := range strings.Lines(narration) {
		if words := strings.Fields(line); len(words) > 2 && slices.Contains(detector.Verdicts(), detector.Verdict(strings.TrimSuffix(words[2], ":"))) {
			got[words[1]] = slices.Compact(append(got[words[1]], strings.TrimSuffix(words[2], ":")))
		}
	}
	want := map[string][]string{
		"orders":   {"healthy", "maintenance", "healthy", "maintenance", "healthy"},
		"payments": {"healthy", "maintenance", "incident", "healthy"},
		"logs":     {"healthy", "unknown", "healthy"},
		"search":   {"healthy"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
