package daemon

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"rollcall/detector"
	"rollcall/internal/config"
	"rollcall/internal/metrics"
	"rollcall/internal/monitor"
	"rollcall/internal/panics"
	"rollcall/internal/state/store"
)

// A watcher is one Cluster of the many that a member may have in turn.
type watcher struct {
	*Cluster
	handler  http.Handler
	metrics  *metrics.Cluster
	panicked chan panics.Panic
}

func (w *watcher) report(p panics.Panic) {
	select {
	case w.panicked <- p:
	default: // the first is the cause
	}
}

func (w *watcher) lockedOut() bool {
	return slices.ContainsFunc(w.monitor.Problems(), func(p store.Problem) bool { return p.Kind == store.Locked })
}

// newWatcher gives a panic as an error.
func newWatcher(options func() monitor.Options) (w *watcher, err error) {
	defer func() {
		if value := recover(); value != nil {
			w, err = nil, panicError{panics.Of(value)}
		}
	}()
	w = &watcher{panicked: make(chan panics.Panic, 1)}
	if w.Cluster, err = NewCluster(options()); err != nil {
		return nil, err
	}
	source := w.Metrics()
	source.Panicked = func(value any) { w.report(panics.Of(value)) }
	w.handler, w.metrics = w.Handler(), metrics.NewCluster(source)
	return w, nil
}

// openLimit is well beyond the store's wait for a slow disk.
const openLimit = 30 * time.Second

// newWatcherInTime gives a hang as a panic, since each further try may leave a thread behind.
func newWatcherInTime(options func() monitor.Options) (*watcher, error) {
	ctx, cancel := context.WithTimeout(context.Background(), openLimit)
	defer cancel()
	var w *watcher
	opened := make(chan error)
	go func() {
		var err error
		w, err = newWatcher(options)
		select {
		case opened <- err:
		case <-ctx.Done():
			if err == nil {
				w.monitor.Run(ctx) // it only closes the state directory
			}
		}
	}()
	select {
	case err := <-opened:
		return w, err
	case <-ctx.Done():
		return nil, panicError{panics.Panic{Value: "a file that its settings name has not been read in " + openLimit.String()}}
	}
}

type panicError struct{ panics.Panic }

func (e panicError) Error() string { return firstLine(e.Value) }

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// standIn is blind for a cause. It keeps every setting that is of use, so that the receivers
// that work can page, and the off switch works.
func (m *member) standIn(c config.Cluster, dir string, cause detector.Trouble) *watcher {
	for {
		w, err := m.blind(c.Config, dir, cause)
		if err == nil {
			return w
		}
		var lessened bool
		if c, lessened = c.Without(err); !lessened {
			return m.bare(c, cause)
		}
	}
}

// bare has nothing that could fail or hang: no state, no credentials and no receivers.
func (m *member) bare(c config.Cluster, cause detector.Trouble) *watcher {
	cfg := config.Default()
	cfg.ClusterName, cfg.Labels = c.ClusterName, c.Labels
	w, err := m.blind(cfg, "", cause)
	if err != nil {
		panic(err) // no cluster could be watched at all
	}
	return w
}

func (m *member) blind(cfg config.Config, dir string, cause detector.Trouble) (*watcher, error) {
	cfg.StateDir, cfg.Brokers, cfg.PrometheusURL, cfg.AlertmanagerURL = dir, []string{unknownBrokers}, "", ""
	return newWatcher(func() monitor.Options {
		o := m.options(cfg)
		o.Dialer = pausedDialer{pause: pause{trouble: cause}}
		return o
	})
}

// tryOpening leaves the state directory out, so that there is nothing to close.
func tryOpening(cfg config.Config) error {
	cfg.StateDir = ""
	_, err := newWatcherInTime(func() monitor.Options { return monitor.Options{Config: cfg, Logger: zerolog.Nop()} })
	return err
}
