package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"rollcall/detector"
	"rollcall/internal/wiring"
	"rollcall/internal/wiring/topology"
)

// The kinds of problem that keep the check from telling.
const (
	PrometheusUnavailable   wiring.Kind = "prometheus_unavailable"
	AlertmanagerUnavailable wiring.Kind = "alertmanager_unavailable"
	CheckFailed             wiring.Kind = "check_failed"
)

// Kinds lists every kind of problem that the daemon reports.
func Kinds() []wiring.Kind {
	return append(wiring.Kinds(), PrometheusUnavailable, AlertmanagerUnavailable, CheckFailed)
}

const (
	// afterFailure is the wait after a check that could not tell. RollcallWiringBroken's `for` outlasts it.
	afterFailure = 15 * time.Second
	afterProblem = 30 * time.Second
	// slowestScrape is the longest interval that the rules support. Until it has passed, a target may be yet to show.
	slowestScrape = time.Minute
	leastTimeout  = 10 * time.Second
	maxPerKind    = 10
)

func stopsTheCheck(kind wiring.Kind) bool {
	return slices.Contains([]wiring.Kind{PrometheusUnavailable, AlertmanagerUnavailable, CheckFailed, wiring.ClusterAmbiguous}, kind)
}

// needsNoBroker reports whether a kind is judged without the brokers' series, which come and go in a restart.
func needsNoBroker(kind wiring.Kind) bool {
	return slices.Contains([]wiring.Kind{
		PrometheusUnavailable, AlertmanagerUnavailable, wiring.NotScraped, wiring.ScrapedTooSlowly, wiring.RulesMissing,
		wiring.RulesUnhealthy, wiring.AlertmanagerMissing, wiring.AlertsRelabelled, wiring.PageDelayed, wiring.SourceNotifies,
	}, kind)
}

func ofKind(kind wiring.Kind) func(wiring.Problem) bool {
	return func(p wiring.Problem) bool { return p.Problem == kind }
}

// Failure gives the problem behind an error of wiring.Check.
func Failure(servers wiring.Servers, err error) wiring.Problem {
	p := wiring.Problem{Problem: CheckFailed, Fix: "Run `rollcall wire` to see what it needs."}
	p.Detail = "The wiring cannot be checked: " + strings.ReplaceAll(err.Error(), "--http-config", "ROLLCALL_HTTP_CONFIG_FILE") + "."
	// A client's errors name its server.
	switch _, ambiguous := errors.AsType[*topology.AmbiguousError](err); {
	case ambiguous:
		p.Problem, p.Fix = wiring.ClusterAmbiguous, "Run `rollcall wire --match … --out DIR`, and load its files: they record the choice."
	case errors.Is(err, topology.ErrNoTargets):
	case strings.Contains(p.Detail, servers.Alertmanager.String()):
		p.Problem, p.Fix = AlertmanagerUnavailable, "Check that server, and ROLLCALL_ALERTMANAGER_URL."
	case strings.Contains(p.Detail, servers.Prometheus.String()):
		p.Problem, p.Fix = PrometheusUnavailable, "Check that server, and ROLLCALL_PROMETHEUS_URL."
	}
	return p
}

// A checker belongs to one goroutine.
type checker struct {
	*Watcher
	check func(context.Context, wiring.Servers, wiring.Cluster) (*wiring.Report, error)
	// since is from when every check has found each kind.
	since map[wiring.Kind]time.Time
}

func (c *checker) step(ctx context.Context) (wait time.Duration) {
	before, began := c.Assessment(), time.Now()
	if before.Cluster == nil {
		return time.Second
	}
	var found []wiring.Problem
	err := contained(ctx, max(c.Config.WiringInterval, leastTimeout), func(ctx context.Context) error {
		report, err := c.check(ctx, c.Servers, wiring.ClusterOf(string(c.Config.ClusterName), before, c.Config.RestartBudget))
		if err != nil {
			return err
		}
		if found = report.Problems; c.scope.Load() == nil || whole(before) {
			c.scope.Store(newScope(report))
		}
		return nil
	})
	if ctx.Err() != nil {
		return 0
	}
	if err != nil {
		c.Logger.Debug().Err(err).Msg("cannot check the wiring")
		found = []wiring.Problem{Failure(c.Servers, err)}
	}
	c.conclude(found, err == nil, whole(before) && whole(c.Assessment()), began)
	switch {
	case err != nil:
		return min(c.Config.WiringInterval, afterFailure)
	case len(found) > 0:
		return min(c.Config.WiringInterval, afterProblem)
	default:
		return c.Config.WiringInterval
	}
}

// whole reports whether every broker has been up for long enough to have been scraped.
func whole(a *detector.Assessment) bool {
	if e := a.Event; e != nil && len(e.Departed()) > 0 && (e.Settled.IsZero() || a.At.Sub(e.Settled) < slowestScrape) {
		return false
	}
	return a.Cluster != nil && !slices.ContainsFunc(a.Brokers, func(b detector.Broker) bool { return b.State != detector.StateUp })
}

// patience is how long a kind must last to be a problem.
func (c *checker) patience(kind wiring.Kind) time.Duration {
	switch kind {
	case wiring.NotScraped, wiring.ClusterAmbiguous, CheckFailed: // any may be for want of a first scrape
		return 2 * slowestScrape
	case PrometheusUnavailable, AlertmanagerUnavailable:
		return min(c.Config.WiringInterval, 2*slowestScrape)
	default:
		return min(c.Config.WiringInterval, slowestScrape)
	}
}

func (c *checker) conclude(found []wiring.Problem, told, whole bool, began time.Time) {
	was, since := c.Status(), map[wiring.Kind]time.Time{}
	now := Status{CheckedAt: was.CheckedAt}
	if told {
		now.CheckedAt = began
	}
	for _, kind := range Kinds() {
		source := found
		if !told && !stopsTheCheck(kind) {
			source = was.Problems // they stand until a check shows otherwise
		}
		problems := slices.DeleteFunc(slices.Clone(source), func(p wiring.Problem) bool { return p.Problem != kind })
		if len(problems) == 0 || !was.Has(kind) && !whole && !needsNoBroker(kind) {
			continue
		}
		if since[kind] = cmp.Or(c.since[kind], began); was.Has(kind) || time.Since(since[kind]) >= c.patience(kind) {
			for _, p := range problems[:min(len(problems), maxPerKind)] {
				p.Detail, p.Fix = fmt.Sprintf("%.2000s", p.Detail), fmt.Sprintf("%.2000s", p.Fix)
				now.Problems = append(now.Problems, p)
			}
		}
	}
	c.since = since
	c.update(func(s *Status) { s.CheckedAt, s.Problems = now.CheckedAt, now.Problems })
	c.log(was, &now)
}

// log matters most for the problems that also keep the ticket from firing.
func (c *checker) log(was, now *Status) {
	for _, p := range now.Problems {
		if !was.Has(p.Problem) {
			c.Logger.Warn().Str("problem", string(p.Problem)).Str("detail", p.Detail).Str("fix", p.Fix).Msg("the alert wiring has a problem")
		}
	}
	for _, kind := range Kinds() {
		if was.Has(kind) && !now.Has(kind) {
			c.Logger.Info().Str("problem", string(kind)).Msg("a problem with the alert wiring has ended")
		}
	}
}
