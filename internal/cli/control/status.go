package control

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"rollcall/internal/report"
	"rollcall/internal/web"
)

// staleAfter is when a daemon's own /healthz calls it stuck.
const staleAfter = 30 * time.Second

// Status gives what each daemon knows.
func (c *Client) Status(ctx context.Context) Outcome {
	o := Outcome{bare: true, Unseen: true}
	for _, r := range each(c.daemons, func(daemon address) reply[web.Status] { return c.status(ctx, daemon) }) {
		o.parts = append(o.parts, r.part(printStatus))
		o.Unseen = o.Unseen && (r.err != nil || r.value.Blind != nil || report.NoBrokerAnswers(r.value.Assessment))
	}
	return o
}

func (c *Client) status(ctx context.Context, daemon address) reply[web.Status] {
	r := ask[web.Status](ctx, c, daemon, call{method: http.MethodGet, path: "/api/v1/status"})
	switch {
	case r.err != nil:
	case r.value.Assessment == nil:
		r.err = errNotRollcall
	case r.date.Sub(r.value.At) > staleAfter:
		r.err = fmt.Errorf("it is stuck: its last verdict, %s, is %s old", r.value.Verdict, report.Duration(r.date.Sub(r.value.At)))
	}
	return r
}

func printStatus(w io.Writer, s web.Status, color bool) {
	s.Color = color
	status := report.DaemonStatus{Status: s.Status, Raised: s.Raised}
	for _, p := range s.StateProblems {
		status.Problems = append(status.Problems, fmt.Sprintf("%s [%s]", p.Detail, p.Kind))
	}
	if s.MSKProblem != "" {
		status.Problems = append(status.Problems, "cannot read the MSK API: "+s.MSKProblem)
	}
	if s.Wiring != nil {
		for _, p := range s.Wiring.Problems {
			status.Problems = append(status.Problems, fmt.Sprintf("%s [%s]", p.Detail, p.Problem))
		}
	}
	if n := s.Notifications; n != nil {
		for _, r := range n.Receivers {
			if r.Failing {
				status.Problems = append(status.Problems, fmt.Sprintf("notifications to %s are failing: %s", r.Receiver, r.LastError))
			}
		}
		if n.OutboxProblem != "" {
			status.Problems = append(status.Problems, n.OutboxProblem)
		}
	}
	status.Print(w)
}
