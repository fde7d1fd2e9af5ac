package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"

	"rollcall/detector"
	"rollcall/internal/testkit/observetest"
	"rollcall/internal/testkit/promtest"
	"rollcall/internal/testkit/ruletest"
	"rollcall/internal/testkit/testtool"
)

var update = flag.Bool("update", false, "rewrite testdata/*.txt")

const (
	patience     = 3 * time.Minute
	alertsPanel  = "Alerts firing while suppression is on"
	watchersCell = "Instances watching"
)

// moments are cut from recordings of real brokers, or else simulated. Each has a file in testdata with what the dashboards must show.
func moments(t *testing.T) map[string]story {
	t.Helper()
	holds := func(reason detector.Reason) func(*detector.Assessment) bool {
		return func(a *detector.Assessment) bool { return a.Holds(reason) }
	}
	roll := recorded(t, "quiet/roll")
	secondAway := roll.until(t, func(a *detector.Assessment) bool { return a.Brokers[1].State == detector.StateAway })
	overdue := neverReturning().until(t, holds(detector.BrokerOverdue))
	all := map[string]story{
		"never_returns": overdue,
		"blocked":       recorded(t, "pages/leader_cut_from_followers").until(t, func(a *detector.Assessment) bool { return len(a.Blockers) > 0 }),
		"no_topics":     watch(observetest.New("empty", 3, 0, 0), 120).until(t, holds(detector.NoTopics)),
		"declared":      overdue.declaring(diskSwap()),
		"switched_off": secondAway.declaring(
			detector.Declaration{Kind: detector.DeclaredMaintenance, Brokers: []detector.BrokerID{2}},
			detector.Declaration{Kind: detector.SuppressOff, Reason: strings.Repeat("checking <b>all</b> the $1 alerts, ", 5) + "as agreed with the owners"}),
		"healthy":    roll[:3],
		"restarting": secondAway,
		"catching_up": recorded(t, "quiet/slow_catch_up").until(t, func(a *detector.Assessment) bool {
			return a.Brokers[0].CatchupEstimate > 0
		}),
		"fragile":  recorded(t, "quiet/fragile_topic").until(t, func(a *detector.Assessment) bool { return a.Cluster.FragileDown > 0 }),
		"crashed":  recorded(t, "quiet/crash_heals").until(t, holds(detector.BrokerCrashed)),
		"incident": recorded(t, "pages/too_early").until(t, holds(detector.UnderMinISR)),
		"blind":    recorded(t, "quiet/every_broker_dies").until(t, holds(detector.NoData)),
		"msk": secondAway.with(func(o *detector.Observation) {
			o.MSK = &detector.MSK{State: "MAINTENANCE", Operation: "SECURITY_PATCHING", RestartsBrokers: true}
			o.Evidence = []detector.Evidence{{Kind: detector.EvidenceQuorum}}
		}),
	}
	maps.Copy(all, simulatedMoments(t))
	return all
}

func diskSwap() detector.Declaration {
	return detector.Declaration{Kind: detector.DeclaredMaintenance, Brokers: []detector.BrokerID{2}, Reason: "disk swap"}
}

// Every moment is a cluster of its own in one Prometheus, so none may show through in another.
func TestQueriesOnRealPrometheus(t *testing.T) {
	testtool.SkipShort(t)
	stories := moments(t)
	restarting, roll := stories["restarting"], recorded(t, "quiet/roll").judged()
	justStarted, blind, off := restarting[len(restarting)-1:], stories["blind"], detector.Declaration{Kind: detector.SuppressOff}
	// Two daemons with labels of their own watch many clusters each. Most are watched by one or by both alike.
	first := map[string][]*detector.Assessment{
		"roll": roll, "roll.twice": roll, "sidecars": restarting.held(), "off.new": restarting.held(),
		"off.blind": stories["healthy"].held(), "healthy.and.blind": stories["healthy"].held(), "half.declared": restarting.declaring(diskSwap()).held(),
	}
	second := map[string][]*detector.Assessment{
		"roll.twice": roll, "sidecars": justStarted.held(), "off.new": justStarted.declaring(off).held(),
		"off.blind": blind.declaring(off).held(), "half.declared": restarting.held(),
	}
	for name, s := range stories {
		held := s.held()
		first[name], first[name+".twice"], second[name+".twice"] = held, held, held
	}
	daemons := []string{serve(t, map[string]string{"env": "prod", "site": "a"}, first), serve(t, map[string]string{"env": "prod", "site": "b"}, second)}
	sidecar := serve(t, nil, map[string][]*detector.Assessment{"relabelled": restarting.held()})

	prometheus := promtest.StartPrometheus(t, promtest.Options{
		RuleFiles: []string{
			ruletest.Parse(t, testtool.ReadFile(t, promtest.Shipped(t, "rollcall.rules.yml"))).WithRulerLabel().Write(t),
			filepath.Join(testtool.ModuleRoot(t), "dashboards/generate/testdata/stock.rules.yml"),
		},
		Interval: 4 * time.Second,
		Jobs: []promtest.Job{
			{Name: "rollcall", Groups: []promtest.Group{{Targets: append(daemons, servePaging(t))}, {Targets: []string{sidecar}, Labels: map[string]string{"broker": "1"}}}},
			{Name: "jmx", Groups: []promtest.Group{{Targets: []string{serveExporters(t)}, Labels: map[string]string{"instance": "kafka-1", "kafka_cluster": "roll"}}}},
		},
	})
	view := func(t *testing.T, cluster string) viewer { return viewer{t, prometheus, cluster} }
	prometheus.Await(t, patience, `count_over_time(kafka_cluster:rollcall_suppress:agreed{kafka_cluster="sidecars"}[1m]) > 1`)

	for _, name := range slices.Sorted(maps.Keys(stories)) {
		t.Run(name, func(t *testing.T) {
			if *update {
				testtool.Must(t, os.WriteFile(filepath.Join("testdata", name+".txt"), []byte(view(t, name).transcript()), 0o600))
			}
			view(t, name).wantTranscript(name, 1)
			view(t, name+".twice").wantTranscript(name, 2)
		})
	}
	t.Run("an instance that starts in mid-restart does not outvote the other", func(t *testing.T) {
		view(t, "sidecars").wantPanels(map[string]string{"Verdict": "maintenance", "Why": "broker restarting (<2m)", "Restart alerts": "may be held"})
	})
	t.Run("the off switch shows, and gives its instance no say in the verdict", func(t *testing.T) {
		for cluster, verdict := range map[string]string{"off.new": "maintenance", "off.blind": "healthy"} {
			view(t, cluster).wantPanels(map[string]string{"Verdict": verdict, "Restart alerts": "let through: suppress off", "Declared": "Suppression off (360m)"})
		}
	})
	t.Run("maintenance that one instance has not heard of", func(t *testing.T) {
		view(t, "half.declared").wantPanels(map[string]string{"Declared": "Broker 2 in maintenance, but not at every instance: disk swap (360m)", "Pages in": "20m"})
	})
	t.Run("a page that the verdict does not show", func(t *testing.T) {
		view(t, "long.blind").wantPanels(map[string]string{"Pages in": "now"})
		view(t, "just.healed").wantPanels(map[string]string{"Pages in": "now"})
		view(t, "healthy.and.blind").wantPanels(map[string]string{"Pages in": "none due"})
	})
	t.Run("a target with a broker label of its own", func(t *testing.T) {
		view(t, "relabelled").wantTranscript("restarting", 1)
	})
	t.Run("no instance", func(t *testing.T) {
		view(t, "nobody").wantPanels(map[string]string{"Verdict": "not watched", "Why": "not known", "Writes": "unknown", watchersCell: "none"})
	})
	t.Run("alerts under suppression", func(t *testing.T) {
		view(t, "restarting.twice").wantPanels(map[string]string{alertsPanel: "UnderReplicated firing"})
		view(t, "incident").wantPanels(map[string]string{alertsPanel: "-"})
	})
	t.Run("other exporters", func(t *testing.T) {
		view(t, "roll").wantPanels(map[string]string{
			"Broker CPU": "kafka-1 0.5", "Host CPU": "kafka-1 0.25", "Log recovery": "kafka-1 logs 7, kafka-1 segments 50",
			"Throttle time": "kafka-1 Produce 12", "Consumer lag": "billing 300", "Canary failures": "write 1",
		})
	})
	t.Run("a whole roll is a staircase", func(t *testing.T) {
		view(t, "roll").wantStaircase()
		view(t, "roll.twice").wantStaircase()
	})
	prometheus.WantSoundRules(t)
}

// transcript is all that both dashboards show of the cluster now.
func (v viewer) transcript() string {
	var text strings.Builder
	board, fleet := readShipped(v.t, "maintenance.json"), readShipped(v.t, "fleet.json")
	for _, p := range board.visuals() {
		// Which alerts fire depends on how long the moment has been held.
		if p.Title != alertsPanel {
			fmt.Fprintf(&text, "%s: %s\n", p.Title, v.read(p))
		}
	}
	for _, shading := range board.Annotations.List {
		fmt.Fprintf(&text, "Shaded %s: %d\n", shading.Name, len(v.latest(target{Expr: shading.Expr})))
	}
	fmt.Fprintf(&text, "Fleet row: %s\n", v.readRow(fleet.panel("Clusters")))
	declared := fleet.panel("Declared")
	var lines []string
	for _, s := range v.latest(declared.Targets[0]) {
		if string(s.Metric["kafka_cluster"]) == v.cluster {
			lines = append(lines, "Fleet declared: "+v.readLine(declared, s)+"\n")
		}
	}
	text.WriteString(strings.Join(slices.Sorted(slices.Values(lines)), ""))
	for band := range strings.SplitSeq(v.read(fleet.panel("Verdicts over time")), ", ") {
		if verdict, ours := strings.CutPrefix(band, v.cluster+" "); ours {
			fmt.Fprintf(&text, "Fleet band: %s\n", verdict)
		}
	}
	return text.String()
}

// wantTranscript allows further instances to change their own count, and nothing else.
func (v viewer) wantTranscript(moment string, instances int) {
	v.t.Helper()
	golden, err := os.ReadFile(filepath.Join("testdata", moment+".txt"))
	testtool.Must(v.t, err)
	want := strings.NewReplacer(
		watchersCell+": 1", fmt.Sprint(watchersCell, ": ", instances), watchersCell+" 1", fmt.Sprint(watchersCell, " ", instances),
	).Replace(string(golden))
	testtool.Await(v.t, patience, v.cluster, func() error { return differences(want, v.transcript()) })
}

func (v viewer) wantPanels(want map[string]string) {
	v.t.Helper()
	board := readShipped(v.t, "maintenance.json")
	for title, text := range want {
		testtool.Await(v.t, patience, title, func() error { return differences(text, v.read(board.panel(title))) })
	}
}

// wantStaircase reads the Brokers timeline from left to right.
func (v viewer) wantStaircase() {
	v.t.Helper()
	timeline := readShipped(v.t, "maintenance.json").panel("Brokers")
	testtool.Await(v.t, patience, "the roll", func() error {
		away := map[model.Time]string{}
		now := time.Now()
		for _, band := range v.prometheus.QueryRange(v.t, v.interpolate(timeline.Targets[0].Expr), now.Add(-10*time.Minute), now, 2*time.Second) {
			for _, point := range band.Values {
				if word(point.Value, "", timeline.FieldConfig.Defaults.Mappings) == "away" {
					away[point.Timestamp] += string(band.Metric["broker"])
				}
			}
		}
		var order []string
		for _, at := range slices.Sorted(maps.Keys(away)) {
			order = append(order, away[at])
		}
		return differences("1 2 3", strings.Join(slices.Compact(order), " "))
	})
}

func differences(want, got string) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return errors.New("(-want +got)\n" + diff)
	}
	return nil
}
