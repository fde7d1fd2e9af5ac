// Package fleet serves the page that lists every cluster of a daemon, the worst first.
package fleet

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/config"
	"rollcall/internal/report"
	"rollcall/internal/web/page"
)

//go:embed fleet.html fleet.css
var files embed.FS

var templates = sync.OnceValue(func() *template.Template { return template.Must(page.Templates().ParseFS(files, "fleet.html")) })

// A Cluster is one row.
type Cluster struct {
	Name   string
	Labels map[string]string
	*detector.Assessment
	Pages []alert.Alert
	// Due is when a page will come if nothing changes. It may be zero.
	Due     time.Time
	Tickets int
	// Tone and Word are set by Sort. Tone is the verdict, or a graver one while bad news awaits confirmation, and Word heads the cluster's own page.
	Tone detector.Verdict
	Word string
	// Twin is set by the page: another name under which the same brokers are watched, perhaps by a slip.
	Twin string
}

// A Fleet is what the page shows.
type Fleet struct {
	Version  string
	Clusters []Cluster
	// Refused says why the clusters file, as it is now, is not in force.
	Refused string
	// DiscoveryProblem says why clusters that it is to discover may be missing.
	DiscoveryProblem string
}

// Sort orders by who needs a person soonest, and then by name.
func Sort(clusters []Cluster) {
	for i, c := range clusters {
		clusters[i].Tone, clusters[i].Word = page.Heading(c.Assessment, c.Pages)
	}
	slices.SortFunc(clusters, func(a, b Cluster) int { return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Name, b.Name)) })
}

// A cluster that cannot be seen may be wholly down, so only an incident comes before it.
var verdicts = []detector.Verdict{detector.Incident, detector.Unknown, detector.Degraded, detector.Maintenance, detector.Healthy}

func (c Cluster) rank() int {
	if c.Paging() {
		return slices.Index(verdicts, c.Tone)
	}
	return len(verdicts) + slices.Index(verdicts, c.Tone)
}

// Paging reports whether a page is due.
func (c Cluster) Paging() bool { return len(c.Pages) > 0 }

// BrokersUp leaves out those that are listed, but silent or catching up.
func (c Cluster) BrokersUp() (n int) {
	for _, b := range c.Brokers {
		if b.State == detector.StateUp {
			n++
		}
	}
	return n
}

// Declared puts each declaration into words.
func (c Cluster) Declared() (sentences []string) {
	for _, d := range c.Declarations {
		sentences = append(sentences, report.Declaration(d, c.At))
	}
	return sentences
}

// Path is the cluster's page, from the daemon's root.
func (c Cluster) Path() string { return "clusters/" + config.ClusterName(c.Name).Segment() + "/" }

type view struct {
	Fleet
	Now time.Time
	// Root leads from the page to the daemon's root.
	Root   string
	Counts []count
	Paging int
}

type count struct {
	Verdict  detector.Verdict
	Clusters int
}

// Worst is the gravest verdict that any cluster has.
func (v view) Worst() detector.Verdict {
	if len(v.Counts) == 0 {
		return detector.Unknown
	}
	return v.Counts[0].Verdict
}

// Word names it.
func (v view) Word() string { return strings.ToUpper(string(v.Worst()[:1])) + string(v.Worst()[1:]) }

func newView(f Fleet, root string) view {
	v := view{Fleet: f, Now: time.Now(), Root: root}
	Sort(v.Clusters)
	clusters := map[detector.Verdict]int{}
	byID := map[string]*Cluster{}
	for i := range v.Clusters {
		c := &v.Clusters[i]
		if clusters[c.Tone]++; c.Paging() {
			v.Paging++
		}
		if first := byID[c.ClusterID]; first != nil && c.ClusterID != "" {
			c.Twin, first.Twin = first.Name, c.Name
		}
		byID[c.ClusterID] = c
	}
	for _, verdict := range verdicts {
		if n := clusters[verdict]; n > 0 {
			v.Counts = append(v.Counts, count{verdict, n})
		}
	}
	return v
}

// Page serves the page. Its links are relative: root leads from it to the daemon's root, as "./" or "../".
func Page(root string, latest func() Fleet) http.Handler {
	return page.Secured(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var body bytes.Buffer
		if err := templates().ExecuteTemplate(&body, "fleet", newView(latest(), root)); err != nil {
			http.Error(w, "cannot render the page: "+err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		// Templates escape markup, and leave the characters that hide or reorder text.
		_, _ = io.WriteString(w, report.Lines(body.String())) // the reader has gone
	}))
}

// Stylesheet serves what the page links to as assets/fleet.css, beside the status page's assets.
func Stylesheet() http.Handler {
	return page.Secured(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "fleet.css") }))
}
