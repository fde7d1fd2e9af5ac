// Package web serves the daemon's routes. Only those of package control change anything.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/control"
	"rollcall/internal/monitor/gate"
	"rollcall/internal/notify"
	"rollcall/internal/report"
	"rollcall/internal/state/history"
	"rollcall/internal/state/store"
	"rollcall/internal/wiring/watch"
)

// Status is what the status command gives, and what only a daemon has.
type Status struct {
	report.Status
	StateProblems []store.Problem `json:"state_problems,omitempty"`
	Wiring        *watch.Status   `json:"wiring,omitempty"`
	MSKProblem    string          `json:"msk_problem,omitempty"`
	report.Raised
	Notifications *notify.Status `json:"notifications,omitempty"`
}

// Routes holds what there is to serve.
type Routes struct {
	Cluster string
	Status  func() Status
	Check   func(context.Context, gate.Question) (gate.Result, error)
	History *history.History
	Control *control.Store
	Alerts  func() alert.Status
	Page    http.Handler
	// Age is how long ago the latest round ended.
	Age func() time.Duration
}

// Handler gives each route its path.
func (routes Routes) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", routes.serveHealth)
	mux.HandleFunc("GET /api/v1/status", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, routes.Status()) })
	mux.HandleFunc("GET /api/v1/check", routes.serveCheck)
	mux.HandleFunc("GET /api/v1/page", routes.servePageDue)
	routes.History.Register(mux, routes.Cluster)
	routes.Control.Register(mux)
	mux.Handle("GET /", routes.Page)
	return mux
}

// stuckAfter is twice the longest that a start can take with neither Kafka nor the disk answering.
const stuckAfter = 30 * time.Second

func (routes Routes) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if age := routes.Age(); age > stuckAfter {
		http.Error(w, "stuck: no round has ended for "+report.Duration(age), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

// PageDue is the body of /api/v1/page.
type PageDue struct {
	Page   bool          `json:"page"`
	Alerts []alert.Alert `json:"alerts"`
}

func (routes Routes) servePageDue(w http.ResponseWriter, _ *http.Request) {
	if pages := routes.Alerts().Pages(); len(pages) > 0 {
		reply(w, http.StatusServiceUnavailable, PageDue{true, pages})
	} else {
		reply(w, http.StatusOK, PageDue{false, []alert.Alert{}})
	}
}

// checkTimeout leaves time to say so within the server's write timeout.
const checkTimeout = 25 * time.Second

type problem struct {
	Error string `json:"error"`
}

func (routes Routes) serveCheck(w http.ResponseWriter, r *http.Request) {
	question, err := parseQuestion(r.URL.RawQuery)
	if err != nil {
		reply(w, http.StatusBadRequest, problem{err.Error()})
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), checkTimeout)
	defer cancel()
	result, err := routes.Check(ctx, question)
	switch {
	case err != nil:
		reply(w, http.StatusServiceUnavailable, problem{"no answer: rollcall is stopping, or has fallen behind"})
	case result.Answer == detector.Yes:
		reply(w, http.StatusOK, result)
	case result.Answer == detector.No:
		reply(w, http.StatusConflict, result)
	default:
		reply(w, http.StatusServiceUnavailable, result)
	}
}

// parseQuestion refuses what it does not know: ?brokr=2 must not get the yes
// that is due to a question about the cluster.
func parseQuestion(rawQuery string) (gate.Question, error) {
	var q gate.Question
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return q, err
	}
	for name, values := range query {
		for _, value := range values {
			if err := setParameter(&q, name, value); err != nil {
				return q, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return q, nil
}

func setParameter(q *gate.Question, name, value string) (err error) {
	switch name {
	case "broker":
		return q.SetBroker(value)
	case "host":
		return q.SetHost(value)
	case "allow_fragile", "allow-fragile":
		if q.AllowFragile, err = strconv.ParseBool(value); err != nil {
			return errors.New("takes true or false")
		}
		return nil
	}
	return errors.New("no such parameter: there are broker, host and allow_fragile")
}

func reply(w http.ResponseWriter, status int, body any) { report.Reply(w, status, body) }
