//go:build drawing

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/prometheus/common/model"

	"rollcall/detector"
	"rollcall/internal/testkit/promtest"
	"rollcall/internal/testkit/testtool"
)

const (
	leastPixels = 11
	// The widths that a laptop leaves to a dashboard: 1440 pixels less Grafana's docked menu of 300, and all of 1366.
	narrowScreen, wideScreen = 1140, 1366
	margin                   = 16
	// gridRow is a row of Grafana's grid, with the gap below it.
	gridRow = 38
)

// A drawnText is a piece of text as Chromium laid it out.
type drawnText struct {
	Text   string
	Pixels float64
	// Cut text is clipped, or runs out of its cell or panel. Scrolled text is in a row that is out of sight.
	Cut, Scrolled bool
}

var decimalDuration = regexp.MustCompile(`\d\.\d+ ?(ms|s|min|hour|day)`)

// faults lets rows be out of sight only if the panel says so, or is as wide as the screen and so plainly a table.
func faults(p panel, texts []drawnText) (found []string) {
	if !slices.ContainsFunc(texts, func(d drawnText) bool { return d.Text != p.Title }) {
		return []string{"it is blank"}
	}
	mayScroll := p.GridPos.W == 24 || slices.ContainsFunc(texts, func(d drawnText) bool { return strings.HasSuffix(d.Text, "scroll down") })
	for _, d := range texts {
		switch {
		case d.Pixels < leastPixels:
			found = append(found, fmt.Sprintf("%q is too small, at %.1f px", d.Text, d.Pixels))
		case d.Cut:
			found = append(found, fmt.Sprintf("%q is cut", d.Text))
		case d.Scrolled && !mayScroll:
			found = append(found, fmt.Sprintf("%q is out of sight", d.Text))
		case decimalDuration.MatchString(d.Text):
			found = append(found, fmt.Sprintf("%q has decimals", d.Text))
		}
	}
	return found
}

func TestDrawing(t *testing.T) {
	tab := openGrafana(t)
	stories := moments(t)
	clusters := map[string][]*detector.Assessment{}
	for name, s := range stories {
		clusters[name] = s.held()
	}
	prometheus := promtest.StartPrometheus(t, promtest.Options{
		RuleFiles: []string{promtest.Shipped(t, "rollcall.rules.yml")},
		Jobs:      []promtest.Job{{Name: "rollcall", Groups: []promtest.Group{{Targets: []string{serve(t, nil, clusters)}}}}},
	})
	prometheus.Await(t, patience, `kafka_cluster:rollcall_suppress:agreed{kafka_cluster="roll_starts_at_3"}`)
	board := readShipped(t, "maintenance.json")

	for _, name := range append(slices.Sorted(maps.Keys(stories)), "nobody") {
		t.Run(name, func(t *testing.T) { canvas{viewer{t, prometheus, name}, tab}.wantLegible(name, board) })
	}
	t.Run("fleet", func(t *testing.T) {
		canvas{viewer{t, prometheus, ""}, tab}.wantLegible("fleet", readShipped(t, "fleet.json"))
	})
	t.Run("the bold number is the broker that is down", func(t *testing.T) {
		for name, want := range map[string]string{"roll_starts_at_3": "Broker 3 away", "roll_ends_at_1": "Broker 1 away", "never_returns": "Broker 2 away"} {
			texts := canvas{viewer{t, prometheus, name}, tab}.draw([]panel{board.panel("Roll")}, wideScreen)[0]
			if bold := slices.MaxFunc(texts, func(a, b drawnText) int { return cmp.Compare(a.Pixels, b.Pixels) }); bold.Text != want {
				t.Errorf("%s: the Roll tile has %v, want %q in bold", name, texts, want)
			}
		}
	})
	t.Run("the check finds each fault", func(t *testing.T) {
		c := canvas{viewer{t, prometheus, "three_topics"}, tab}
		c.wantFault("too small", readShipped(t, "generate/testdata/released_harmed_topics.json").Panels[0])
		c.wantFault("is cut", board.panel("Verdict").resized(t, 1, 4))
		c.wantFault("is cut", board.panel("Why").resized(t, 2, 20))
		c.wantFault("out of sight", board.panel("Harmed topics").resized(t, 7, 4))
	})
}

func (p panel) resized(t *testing.T, w, h int) panel {
	t.Helper()
	p.GridPos.W, p.GridPos.H = w, h
	var err error
	p.JSON["gridPos"], err = json.Marshal(map[string]int{"x": 0, "y": 0, "w": w, "h": h})
	testtool.Must(t, err)
	return p
}

// openGrafana returns a tab with the page of testdata/grafana.
func openGrafana(t *testing.T) context.Context {
	t.Helper()
	build := exec.Command(filepath.Join("testdata", "grafana", "build"))
	build.Stderr = os.Stderr
	dir, err := build.Output()
	testtool.Must(t, err)
	server := httptest.NewServer(http.FileServer(http.Dir(strings.TrimSpace(string(dir)))))
	t.Cleanup(server.Close)

	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testtool.Path(t, "chromium")),
		chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("hide-scrollbars", false),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	t.Cleanup(stop)
	tab, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	testtool.Must(t, chromedp.Do(tab, chromedp.Navigate(server.URL)))
	return tab
}

// A canvas draws what its viewer is told.
type canvas struct {
	viewer
	tab context.Context
}

// draw gives each panel's text.
func (c canvas) draw(panels []panel, screen int) [][]drawnText {
	c.t.Helper()
	type answered struct {
		Panel   map[string]json.RawMessage `json:"panel"`
		Answers []model.Vector             `json:"answers"`
	}
	var input []answered
	rows := 0
	// Grafana asks all of a panel's queries about one instant, and merges them on it.
	now := model.TimeFromUnixNano(time.Now().UnixNano())
	for _, p := range panels {
		a := answered{Panel: p.JSON}
		for _, q := range p.Targets {
			vector := c.latest(q)
			for _, sample := range vector {
				sample.Timestamp = now
			}
			a.Answers = append(a.Answers, vector)
		}
		input, rows = append(input, a), max(rows, p.area().Max.Y)
	}
	encoded, err := json.Marshal(input)
	testtool.Must(c.t, err)
	testtool.Must(c.t, chromedp.Do(c.tab, chromedp.EmulateViewport(int64(screen), int64(rows*gridRow+2*margin))))
	texts, err := chromedp.Run(c.tab, chromedp.Evaluate[[][]drawnText](fmt.Sprintf("draw(%s, %d)", encoded, screen-2*margin), chromedp.EvalAwaitPromise))
	testtool.Must(c.t, err)
	if len(texts) != len(panels) {
		c.t.Fatalf("%d panels of %d were drawn", len(texts), len(panels))
	}
	return texts
}

// wantLegible leaves a picture of those above the first timeline, which Grafana's packages cannot draw.
func (c canvas) wantLegible(name string, board shipped) {
	c.t.Helper()
	undrawn := func(p panel) bool { return p.Type != "stat" && p.Type != "table" }
	panels := slices.DeleteFunc(board.visuals(), undrawn)
	for _, screen := range []int{narrowScreen, wideScreen} {
		for i, texts := range c.draw(panels, screen) {
			for _, fault := range faults(panels[i], texts) {
				c.t.Errorf("at %d px, in %s, %s", screen, panels[i].Title, fault)
			}
		}
		top := board.Panels[slices.IndexFunc(board.Panels, undrawn)].GridPos.Y
		c.keepPicture(fmt.Sprintf("%s-%d.png", name, screen), screen, top*gridRow+margin)
	}
}

func (c canvas) keepPicture(name string, width, height int) {
	c.t.Helper()
	testtool.Must(c.t, chromedp.Do(c.tab, chromedp.EmulateViewport(int64(width), int64(height))))
	picture, err := chromedp.Run(c.tab, chromedp.CaptureScreenshot())
	testtool.Must(c.t, err)
	dir := filepath.Join(testtool.ModuleRoot(c.t), "bin", "dashboards")
	testtool.Must(c.t, os.MkdirAll(dir, 0o750))
	testtool.Must(c.t, os.WriteFile(filepath.Join(dir, name), picture, 0o600))
}

func (c canvas) wantFault(fault string, p panel) {
	c.t.Helper()
	texts := c.draw([]panel{p}, wideScreen)[0]
	found := strings.Join(faults(p, texts), "; ")
	c.t.Logf("%s: %s", p.Title, found)
	if !strings.Contains(found, fault) {
		c.t.Errorf("%s has no text that is %s: %v", p.Title, fault, texts)
	}
}
