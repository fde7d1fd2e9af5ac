package detector_test

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/metrics"
	"rollcall/internal/testkit/ruletest"
	"rollcall/internal/testkit/testtool"
	"rollcall/rules"
)

const (
	scrapeInterval = 15 * time.Second
	// beginWithin is a scrape and an evaluation. endWithin adds the 65 s for which the daemon holds a brief page.
	beginWithin, endWithin = 2 * scrapeInterval, 65*time.Second + scrapeInterval
)

// This takes the scenarios that are named after a reason. `make test-alerts` takes them all.
func TestRulesAndNotificationsDecideAlike(t *testing.T) {
	var paths []string
	for _, reason := range detector.Reasons() {
		paths = append(paths, "testdata/scenarios/"+string(reason)+".txt")
	}
	decideAlike(t, paths)
}

// decideAlike wants each alert that the daemon would send to fire in Prometheus, and no other.
func decideAlike(t *testing.T, scenarios []string) {
	testtool.SkipShort(t)
	file := ruletest.Parse(t, rules.Prometheus)
	for _, path := range scenarios {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			paths := &bothPaths{Timeline: ruletest.Timeline{Interval: scrapeInterval}, lastFiring: map[string]time.Duration{}, began: map[string]time.Duration{}}
			paths.metrics = metrics.Handler(metrics.Source{Labels: map[string]string{"kafka_cluster": "prod"}, Latest: func() *metrics.Snapshot { return &paths.latest }})
			s := newStage(t)
			s.onStep = paths.step
			s.play(testtool.ReadFile(t, path))
			paths.Check(t, file, scrapeInterval)
		})
	}
}

// bothPaths feeds one tracker's decisions to the rules, and notes what they must then say.
type bothPaths struct {
	ruletest.Timeline
	tracker           alert.Tracker
	elapsed           time.Duration
	began, lastFiring map[string]time.Duration
	wanted            string
	metrics           http.Handler
	latest            metrics.Snapshot
	// cleared is when a scrape last had the all-clear, without which the rules end no incident.
	cleared time.Duration
}

func (p *bothPaths) step(_ detector.Observation, a *detector.Assessment) {
	status := p.tracker.Step(time.Unix(1, 0).Add(p.elapsed), a, nil)
	for _, raised := range status.Firing {
		labels := fmt.Sprintf("alertname=%q", raised.Name)
		if raised.Cause != "" {
			labels += fmt.Sprintf(",%s=%q", raised.Name.CauseLabel(), raised.Cause)
		}
		if last, known := p.lastFiring[labels]; !known || last < p.elapsed-time.Second {
			p.began[labels] = p.elapsed
		}
		p.lastFiring[labels] = p.elapsed
	}
	if p.elapsed%scrapeInterval == 0 {
		p.Next()
		p.latest = metrics.Snapshot{Assessment: a, Alerts: status}
		p.Scrape(p.metrics, `job="j",instance="a"`)
		if status.AllClear && !slices.ContainsFunc(status.Exported, func(a alert.Alert) bool { return a.Name == alert.KafkaIncident }) {
			p.cleared = p.elapsed
		}
		p.want()
	}
	p.elapsed += time.Second
}

// want leaves out only the alerts that have just begun or ended. It checks after every change, and each ten minutes.
func (p *bothPaths) want() {
	// The rules alone compare cluster ids.
	expr := `group by (alertname, reason, advisory, problem) (ALERTS{alertstate="firing",severity!="none",alertname!="RollcallNameCollision"})`
	var firing []string
	for _, labels := range slices.Sorted(maps.Keys(p.lastFiring)) {
		ended := p.elapsed - p.lastFiring[labels]
		if ended == 0 && p.elapsed-p.began[labels] >= beginWithin {
			firing = append(firing, labels)
		} else if ended <= endWithin || strings.Contains(labels, rules.KafkaIncident) && p.cleared < p.lastFiring[labels] {
			expr += " unless on (alertname, reason, advisory, problem) ALERTS{" + labels + "}"
		}
	}
	if wanted := expr + fmt.Sprint(firing); wanted != p.wanted || p.elapsed%(10*time.Minute) == 0 {
		p.wanted = wanted
		p.Want(expr, firing...)
	}
}
