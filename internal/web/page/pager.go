package page

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/report"
)

// pagerAnswer takes what pages now from the alerts alone, as /api/v1/page and the notifications do.
func pagerAnswer(a *detector.Assessment, alerts alert.Status, now time.Time) answer {
	pager := answer{ID: "pager", Question: "Pager"}
	countdown := func(at time.Time, name string) answer {
		return pager.is("In "+span(at.Sub(now)), fmt.Sprintf("at %s for %s, if nothing changes", when(at, now), name), "")
	}
	switch pages := alerts.Pages(); {
	case len(pages) > 0:
		return pager.is("Now", describePages(pages), detector.Incident)
	case a.Escalation != nil && (alerts.Due.IsZero() || a.Escalation.At.Before(alerts.Due)):
		return countdown(a.Escalation.At, string(a.Escalation.Reason))
	case !alerts.Due.IsZero():
		return countdown(alerts.Due, string(alert.RollcallBlind))
	case report.NoBrokerAnswers(a):
		return pager.is("Soon", "if no broker answers", "")
	default:
		return pager.is("None due", "", "")
	}
}

// describePages names each alert once, with its first cause.
func describePages(pages []alert.Alert) string {
	var names []string
	for _, page := range slices.CompactFunc(pages, func(a, b alert.Alert) bool { return a.Name == b.Name }) {
		names = append(names, strings.TrimSuffix(string(page.Name)+" for "+page.Cause, " for "))
	}
	return strings.Join(names, ", and ")
}
