package page_test

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"rollcall/internal/config"
	"rollcall/internal/daemon"
	"rollcall/internal/monitor"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/monitortest"
	"rollcall/internal/testkit/testtool"
)

const listen = "127.0.0.1:19308"

// A rig is a daemon and its cluster, on a fake clock. A browser cannot live by
// that clock, so the rig keeps the pages that it fetches for one to read later.
type rig struct {
	*testing.T
	*monitortest.Cluster
	options monitor.Options
	pages   []savedPage
}

type savedPage struct {
	html   string
	checks []check
}

// A check is about the text that a reader sees in the first element that matches.
type check struct {
	selector string
	texts    []string
	wanted   bool
}

func has(selector string, texts ...string) check   { return check{selector, texts, true} }
func lacks(selector string, texts ...string) check { return check{selector, texts, false} }

func tell(t *testing.T, story func(*rig)) []savedPage {
	t.Helper()
	r := &rig{}
	monitortest.Run(t, monitortest.Sound(), func(t *testing.T, c *monitortest.Cluster) {
		r.T, r.Cluster = t, c
		r.options = monitor.Options{Config: config.Default(), Version: "test", Dialer: c.Dialer(), Logger: zerolog.Nop()}
		r.options.Config.Brokers, r.options.Config.ClusterName = c.Addrs(), "prod"
		story(r)
	})
	return r.pages
}

// start returns once the daemon has seen the cluster whole.
func (r *rig) start() {
	listener, err := r.Pipes.Listen(listen)
	testtool.Must(r, err)
	ctx, cancel := context.WithCancel(r.Context())
	ended := make(chan error)
	go func() { ended <- daemon.Run(ctx, listener, r.options) }()
	r.Cleanup(func() {
		cancel()
		testtool.Must(r, <-ended)
	})
	time.Sleep(20 * time.Second)
}

// play does something to some nodes, and lets time pass.
func (r *rig) play(wait time.Duration, act func(*sim.Cluster, int32), ids ...int32) {
	r.Do(func(c *sim.Cluster) {
		for _, id := range ids {
			act(c, id)
		}
	})
	time.Sleep(wait)
}

func (r *rig) get(path string) string {
	r.Helper()
	client := http.Client{Transport: &http.Transport{DialContext: r.Pipes.DialContext, DisableKeepAlives: true}}
	response, err := client.Get("http://" + listen + path)
	testtool.Must(r, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		r.Fatalf("%s: %s, %v:\n%s", path, response.Status, err, body)
	}
	return string(body)
}

func (r *rig) see(path string, checks ...check) {
	r.Helper()
	r.pages = append(r.pages, savedPage{r.get(path), checks})
}

// link finds the first that has a prefix, from the element with an id onwards.
func (r *rig) link(id, prefix string) string {
	r.Helper()
	found := regexp.MustCompile(`(?s)id="` + id[1:] + `".*?href="(` + regexp.QuoteMeta(prefix) + `[^"]*)"`).FindStringSubmatch(r.get("/"))
	if found == nil {
		r.Fatalf("%s has no link to %s", id, prefix)
	}
	return "/" + found[1]
}

// wantReport wants the latest event's Markdown dated within one poll and one probe of began, unless that is zero.
func (r *rig) wantReport(began time.Time, texts ...string) {
	r.Helper()
	report := r.get("/api/v1/events/" + strings.TrimPrefix(r.link("#history", "?event="), "/?event=") + ".md")
	title, _, _ := strings.Cut(report, "\n")
	_, date, _ := strings.Cut(title, ", ")
	dated, err := time.ParseInLocation(time.DateTime+" MST", date, time.Local)
	if err != nil || !began.IsZero() && dated.Sub(began).Abs() > 5*time.Second {
		r.Errorf("it began at %s (%v):\n%s", began, err, report)
	}
	for _, text := range texts {
		if !strings.Contains(report, text) {
			r.Errorf("the report lacks %q:\n%s", text, report)
		}
	}
}
