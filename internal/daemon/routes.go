package daemon

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/config"
	"rollcall/internal/metrics"
	"rollcall/internal/report"
	"rollcall/internal/web"
	"rollcall/internal/web/fleet"
	"rollcall/internal/web/page"
)

// routes gives the root to the one cluster while there is only one.
func (f *Fleet) routes() http.Handler {
	several := http.NewServeMux()
	several.Handle("GET /{$}", fleet.Page("./", f.view))
	several.Handle("GET /assets/", page.Assets())
	several.HandleFunc("GET /healthz", f.serveHealth)
	several.HandleFunc("GET /api/v1/page", f.servePageDue)
	several.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		web.Refuse(w, http.StatusNotFound, "this daemon watches several clusters: name one, as in /clusters/NAME"+r.URL.EscapedPath())
	})

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics.FleetHandler(f.scrape))
	mux.HandleFunc("GET /api/v1/clusters", f.serveClusters)
	mux.Handle("GET /assets/fleet.css", fleet.Stylesheet())
	mux.Handle("GET /clusters/{$}", fleet.Page("../", f.view))
	mux.HandleFunc("GET /clusters", func(w http.ResponseWriter, r *http.Request) { addSlash(w, r, "clusters") })
	mux.HandleFunc("/clusters/", f.serveCluster) // a wildcard would not match the name "/"
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if members := f.roster.Load().members; len(members) == 1 {
			f.serveOwn(w, r, members[0], "")
		} else {
			several.ServeHTTP(w, r)
		}
	})
	return mux
}

// addSlash redirects by a relative path, which holds behind a proxy that adds a prefix.
func addSlash(w http.ResponseWriter, r *http.Request, segment string) {
	location := "./" + segment + "/"
	if r.URL.RawQuery != "" {
		location += "?" + r.URL.RawQuery
	}
	w.Header().Set("Location", location)
	w.WriteHeader(http.StatusTemporaryRedirect)
}

func (f *Fleet) serveCluster(w http.ResponseWriter, r *http.Request) {
	segment, rest, hasSlash := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/clusters/"), "/")
	name := config.NameOfSegment(segment)
	m := f.roster.Load().byName[string(name)]
	switch {
	case m == nil:
		web.Refuse(w, http.StatusNotFound, fmt.Sprintf("this daemon watches no cluster %.200q: /api/v1/clusters lists them, and a / in a name is written %%2F", name))
		return
	case !hasSlash:
		addSlash(w, r, name.Segment())
		return
	}
	inner := r.Clone(r.Context())
	inner.URL.RawPath = "/" + rest
	inner.URL.Path, _ = url.PathUnescape(inner.URL.RawPath) // it has just been escaped
	if rest == "metrics" {
		metrics.FleetHandler(func() metrics.Fleet {
			return metrics.Fleet{Clusters: []*metrics.Cluster{m.scraped().metrics}, Alone: true}
		}).ServeHTTP(w, inner)
		return
	}
	f.serveOwn(w, inner, m, "../")
}

// serveOwn gives a request to a cluster, with what its page is to show of the fleet.
func (f *Fleet) serveOwn(w http.ResponseWriter, r *http.Request, m *member, link string) {
	now := f.roster.Load()
	asked := m.current.Load()
	if r.URL.Path == "/api/v1/page" { // a change of settings ends no page
		asked = m.scraped()
	}
	asked.handler.ServeHTTP(w, page.InFleet(r, page.Fleet{Link: link, Refused: now.refused, DiscoveryProblem: now.discoveryProblem}))
}

func (f *Fleet) scrape() metrics.Fleet {
	r := f.roster.Load()
	s := metrics.Fleet{Clusters: make([]*metrics.Cluster, len(r.members)), Alone: len(r.members) == 1}
	for i, m := range r.members {
		s.Clusters[i] = m.scraped().metrics
	}
	if f.File != nil {
		s.File = &metrics.File{Refused: r.refused != "", Accepted: r.accepted, Discovers: r.search != nil, DiscoveryFailing: r.discoveryProblem != "", Removed: r.removals.lately()}
	}
	return s
}

func (m *member) row() fleet.Cluster {
	w := m.scraped()
	alerts, a := w.Alerts(), w.assessment()
	if age := w.Age(); age > alert.StuckAfter && a.Blind == nil {
		a = &detector.Assessment{Verdict: detector.Unknown, Since: a.At, Summary: "No round has ended for " + report.Duration(age) + "."}
	}
	pages, due := alerts.Pages(), alerts.Due
	if a.Escalation != nil && (due.IsZero() || a.Escalation.At.Before(due)) {
		due = a.Escalation.At
	}
	return fleet.Cluster{Name: m.name, Labels: w.options.Config.Labels, Assessment: a, Pages: pages, Due: due, Tickets: len(alerts.Firing) - len(pages)}
}

func (f *Fleet) view() fleet.Fleet {
	r := f.roster.Load()
	return fleet.Fleet{Version: f.Version, Clusters: r.rows(), Refused: r.refused, DiscoveryProblem: r.discoveryProblem}
}

func (r *roster) rows() []fleet.Cluster {
	rows := make([]fleet.Cluster, len(r.members))
	for i, m := range r.members {
		rows[i] = m.row()
	}
	return rows
}

// Clusters is the body of /api/v1/clusters.
type Clusters struct {
	// Clusters has the worst first.
	Clusters []ClusterStatus `json:"clusters"`
	// FileError says why the clusters file, as it is now, is not in force.
	FileError string `json:"file_error,omitempty"`
	// DiscoveryError says why clusters that the file is to discover may be missing.
	DiscoveryError string `json:"discovery_error,omitempty"`
}

// ClusterStatus is a cluster's /api/v1/status, and a little more.
type ClusterStatus struct {
	web.Status
	Labels map[string]string `json:"labels,omitempty"`
	Page   bool              `json:"page"`
}

func (f *Fleet) serveClusters(w http.ResponseWriter, _ *http.Request) {
	r := f.roster.Load()
	rows := r.rows()
	fleet.Sort(rows)
	body := Clusters{Clusters: []ClusterStatus{}, FileError: r.refused, DiscoveryError: r.discoveryProblem}
	for _, row := range rows {
		body.Clusters = append(body.Clusters, ClusterStatus{r.byName[row.Name].scraped().Status(), row.Labels, row.Paging()})
	}
	web.Reply(w, http.StatusOK, body)
}

type clusterAlert struct {
	KafkaCluster string `json:"kafka_cluster"`
	alert.Alert
}

func (f *Fleet) servePageDue(w http.ResponseWriter, _ *http.Request) {
	r, status, alerts := f.roster.Load(), http.StatusOK, []clusterAlert{}
	for _, a := range r.ownPages() {
		status, alerts = http.StatusServiceUnavailable, append(alerts, clusterAlert{undiscovered, a})
	}
	for _, m := range r.members {
		for _, a := range m.scraped().Alerts().Pages() {
			status, alerts = http.StatusServiceUnavailable, append(alerts, clusterAlert{m.name, a})
		}
	}
	web.Reply(w, status, struct {
		Page   bool           `json:"page"`
		Alerts []clusterAlert `json:"alerts"`
	}{len(alerts) > 0, alerts})
}

// serveHealth fails only if every cluster is stuck. One that is stuck alone is
// restarted alone, where restarting the process would disturb them all.
func (f *Fleet) serveHealth(w http.ResponseWriter, _ *http.Request) {
	members := f.roster.Load().members
	if len(members) > 0 && !slices.ContainsFunc(members, func(m *member) bool { return m.current.Load().Age() <= web.StuckAfter }) {
		http.Error(w, "stuck: no round has ended lately, for any cluster", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}
