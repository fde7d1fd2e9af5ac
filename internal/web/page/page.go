// Package page serves the status page.
//
// The page is rendered here, by the daemon's clock, so it reads the same without
// JavaScript and on a device whose clock is wrong. Its script only fetches it
// again, and says so when it cannot.
package page

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"io"
	"net/http"
	"sync"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/notify"
	"rollcall/internal/report"
	"rollcall/internal/state/history"
	"rollcall/internal/state/store"
	"rollcall/internal/wiring/watch"
)

const contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

//go:embed assets templates
var files embed.FS

// A Source supplies what the page shows. Its functions are called concurrently.
type Source struct {
	Cluster string
	Version string
	// Assessment returns the latest, or nil before the first.
	Assessment func() *detector.Assessment
	// Raised returns the alerts that this instance raises.
	Raised func() alert.Status
	// Events returns the events newest first, the open one included.
	Events func() []*detector.Event
	// Alerts returns nil for an event in which Alertmanager was not asked, and Wiring while nothing checks it.
	Alerts func(*detector.Event) *history.Alerts
	Wiring func() *watch.Status

	// The rest may be nil.

	StateProblems func() []store.Problem
	// MSKProblem says why the MSK API cannot be read, and is empty while it can.
	MSKProblem func() string
	// Notifications returns nil while every receiver is off.
	Notifications func() *notify.Status
}

// templates are parsed once, however many clusters a daemon holds.
var templates = sync.OnceValue(Templates)

// Templates returns a new set, for another page to add its own to. "drawings" defines the
// shapes that "mark" draws for a verdict. The script keeps #page current while its
// data-rendered changes, shows #lost when it does not, and reads out each new data-announce.
func Templates() *template.Template {
	return template.Must(template.New("").Funcs(formats()).ParseFS(files, "templates/*.html"))
}

// Assets serves /assets/page.css, /assets/page.js and /assets/icon.svg.
func Assets() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /assets/{name}", http.FileServerFS(files))
	return Secured(mux)
}

type handler struct{ source Source }

// New serves the present at /, one event at /?event=ID, whether a broker may be
// restarted at /?broker=ID, and their assets. Every link is relative, so a proxy
// may put the page under any prefix.
func New(source Source) http.Handler {
	h := &handler{source}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", h.servePage)
	mux.Handle("GET /assets/", Assets())
	return Secured(mux)
}

// A Fleet is what the page shows of the daemon around its cluster. It changes with a reload, so it comes with each request.
type Fleet struct {
	// Link leads, by a relative path, to the page of all clusters.
	Link string
	// Refused says why the clusters file is not in force.
	Refused string
	// DiscoveryProblem says why clusters that it is to discover may be missing.
	DiscoveryProblem string
}

type fleetKey struct{}

// InFleet adds it to a request.
func InFleet(r *http.Request, f Fleet) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), fleetKey{}, f))
}

// Secured sets the headers that every page has.
func Secured(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

func (h *handler) servePage(w http.ResponseWriter, r *http.Request) {
	v := newView(h.source, time.Now())
	fleet, _ := r.Context().Value(fleetKey{}).(Fleet)
	if v.Fleet = fleet.Link; fleet.Refused != "" {
		v.Warnings = append(v.Warnings, warning{
			Subject: "The clusters file is refused", Detail: fleet.Refused, Fix: "rollcall goes on with the file as it last accepted it, and would not start with this one.",
		})
	}
	if fleet.DiscoveryProblem != "" {
		v.Warnings = append(v.Warnings, warning{
			Subject: "Some clusters may go unwatched", Detail: fleet.DiscoveryProblem, Fix: "rollcall goes on with those that it has discovered, and keeps looking.",
		})
	}
	name, found := "status", true
	switch query := r.URL.Query(); {
	case query.Get("event") != "":
		name, found = "event", v.findEvent(query.Get("event"))
	case query.Has("broker"):
		name, found = "broker", v.findBroker(query.Get("broker"))
	}
	var body bytes.Buffer
	if err := templates().ExecuteTemplate(&body, name, v); err != nil {
		http.Error(w, "cannot render the status page: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if !found {
		w.WriteHeader(http.StatusNotFound)
	}
	// Templates escape markup, and leave the characters that hide or reorder text.
	_, _ = io.WriteString(w, report.Lines(body.String())) // the reader has gone
}
