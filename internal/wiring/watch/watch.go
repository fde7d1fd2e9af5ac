// Package watch has the daemon repeat the wiring check, and ask Alertmanager what it does with the
// cluster's alerts during an event.
//
// It reads assessments and gives nothing back to the detector. Nobody waits for it, so a server
// that hangs, or a check that panics, costs only its own findings.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"rollcall/detector"
	"rollcall/internal/config"
	"rollcall/internal/panics"
	"rollcall/internal/state/history"
	"rollcall/internal/wiring"
	"rollcall/internal/wiring/promapi"
)

// Open makes the clients without connecting. It returns nil if the settings name neither server.
func Open(cfg config.Config) (*wiring.Servers, error) {
	switch {
	case cfg.PrometheusURL == "" && cfg.AlertmanagerURL == "":
		return nil, nil
	case cfg.AlertmanagerURL == "":
		return nil, errors.New("ROLLCALL_PROMETHEUS_URL needs ROLLCALL_ALERTMANAGER_URL too: the wiring check asks both servers")
	case cfg.PrometheusURL == "":
		return nil, errors.New("ROLLCALL_ALERTMANAGER_URL needs ROLLCALL_PROMETHEUS_URL too: the wiring check asks both servers")
	}
	// Two floods at once must stay well within the memory that the chart allows.
	options := promapi.Options{HTTPConfigFile: cfg.HTTPConfigFile, AnswerLimit: 12 << 20}
	prometheus, prometheusErr := promapi.New("Prometheus", string(cfg.PrometheusURL), options)
	alertmanager, err := promapi.New("Alertmanager", string(cfg.AlertmanagerURL), options)
	if err = cmp.Or(prometheusErr, err); err != nil {
		return nil, fmt.Errorf("ROLLCALL_HTTP_CONFIG_FILE: %w", err) // config has checked the URLs
	}
	return &wiring.Servers{Prometheus: prometheus, Alertmanager: alertmanager}, nil
}

// A Status is what is known now.
type Status struct {
	// CheckedAt is when the check last got through. It is zero until one has.
	CheckedAt time.Time `json:"checked_at,omitzero"`
	// Problems are those that have lasted.
	Problems []wiring.Problem `json:"problems"`
	// Held names the alerts that this cluster's sources are inhibiting. It is nil unless Alertmanager has just said.
	Held []string `json:"held,omitzero"`
}

// Has reports whether there is a problem of that kind.
func (s *Status) Has(kind wiring.Kind) bool { return slices.ContainsFunc(s.Problems, ofKind(kind)) }

// A Watcher is safe for concurrent use.
type Watcher struct {
	Servers    wiring.Servers
	Config     config.Config
	Assessment func() *detector.Assessment
	History    *history.History
	Logger     zerolog.Logger

	mu     sync.Mutex
	status Status
	// scope is nil until a check has found how the team's labels name the cluster.
	scope atomic.Pointer[scope]
}

// Start returns at once. The work ends with ctx.
func (w *Watcher) Start(ctx context.Context) {
	context.AfterFunc(ctx, w.Servers.Prometheus.Close)
	context.AfterFunc(ctx, w.Servers.Alertmanager.Close)
	go repeat(ctx, (&checker{Watcher: w, check: wiring.Check}).step)
	go repeat(ctx, (&poller{Watcher: w}).step)
}

// Status never waits for a server.
func (w *Watcher) Status() *Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.status
	s.Problems = append([]wiring.Problem{}, s.Problems...)
	return &s
}

func (w *Watcher) update(change func(*Status)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.status)
}

// repeat runs a step, and waits as long as that says.
func repeat(ctx context.Context, step func(context.Context) time.Duration) {
	defer panics.Recover(ctx)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(step(ctx)):
		}
	}
}

// contained limits work on what a server says, and turns a panic in it into an error.
func contained(ctx context.Context, limit time.Duration, work func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in rollcall: %v", cause)
		}
	}()
	return work(ctx)
}
