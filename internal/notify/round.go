package notify

import (
	"maps"
	"slices"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
)

const (
	// settleTime is how long after its first sight of the cluster a process may not yet have raised all that holds.
	settleTime = time.Minute
	// maxTextBytes caps each of an alert's texts.
	maxTextBytes = 2000
)

// A Round is what one of the monitor's rounds concluded.
type Round struct {
	Assessment *detector.Assessment
	Alerts     alert.Status
	// At has a monotonic reading.
	At time.Time
	// LastIncident is the At of the latest round that itself saw cause to page in the cluster.
	// By it, a publisher learns of a page that came and went while it could not publish.
	LastIncident time.Time

	firstSight time.Time
	// lastRoll is the latest roll as it was last seen, in case the round that ended it was skipped.
	lastRoll *detector.Event
}

func (r Round) next(a *detector.Assessment, alerts alert.Status, now time.Time) Round {
	if isRoll(r.Assessment.Event) {
		r.lastRoll = r.Assessment.Event
	}
	r.Assessment, r.Alerts, r.At = a, alerts, now
	if r.firstSight.IsZero() && alerts.Seeing {
		r.firstSight = now
	}
	if slices.ContainsFunc(alerts.Pages(), func(a alert.Alert) bool { return a.Name != alert.RollcallBlind && r.confirms(a) }) {
		r.LastIncident = now
	}
	return r
}

// mayResolve reports whether this instance can tell that an alert which does not fire is over.
func (r Round) mayResolve(e entry) bool {
	switch {
	case e.Name == alert.KafkaIncident:
		return r.Alerts.AllClear
	case !r.Alerts.Seeing:
		return false
	case e.seen || e.Name == alert.RollcallBlind:
		return true
	}
	// Some must last for minutes before they fire, and a new process counts from nothing.
	isDue := slices.ContainsFunc(r.Assessment.Advisories, func(a detector.Advice) bool { return string(a.Advisory) == e.Cause })
	return r.At.Sub(r.firstSight) >= settleTime && !isDue
}

// confirms reports whether an alert holds now. An incident's reasons also fire for want of an all-clear, which another instance may have had.
func (r Round) confirms(a alert.Alert) bool {
	return a.Name != alert.KafkaIncident || r.Alerts.Seeing && r.Assessment.Holds(detector.Reason(a.Cause))
}

// A subject is the cluster that alerts are about.
type subject struct {
	cluster, runbooks string
	labels            map[string]string
}

func (e entry) alert() alert.Alert { return alert.Alert{Name: e.Name, Cause: e.Cause, Since: e.Start} }

func (s subject) is(e entry, a alert.Alert) bool {
	return e.same(entry{Cluster: s.cluster, Name: a.Name, Cause: a.Cause})
}

func (s subject) find(e entry, r Round) (alert.Alert, bool) {
	for _, a := range r.Alerts.Firing {
		if s.is(e, a) {
			return a, true
		}
	}
	return alert.Alert{}, false
}

// isStranger reports an alert from a state directory that was another cluster's. One that was only renamed is ours.
func (s subject) isStranger(e entry, r Round) bool {
	return e.Cluster != s.cluster && r.Alerts.Seeing && e.ClusterID != "" && e.ClusterID != r.Assessment.ClusterID
}

func (s subject) raise(a alert.Alert, r Round) entry {
	e := entry{
		Cluster: s.cluster, ClusterID: r.Assessment.ClusterID, Name: a.Name, Cause: a.Cause,
		Labels: map[string]string{"kafka_cluster": s.cluster}, Start: a.Since, Changed: true, seen: true, holds: r.confirms(a),
	}
	if event := r.Assessment.Event; e.ClusterID == "" && event != nil { // restored, and yet to see
		e.ClusterID = event.ClusterID
	}
	maps.Copy(e.Labels, s.labels)
	maps.Copy(e.Labels, a.Labels())
	e.Key = dedupKey(e)
	return e
}

func (s subject) describe(e *entry, a alert.Alert, assessment *detector.Assessment) {
	text := alert.Describe(a, s.cluster, assessment)
	e.Summary, e.Description = clip(text.Summary, maxTextBytes), clip(text.Description, maxTextBytes)
	e.Action, e.Runbook = text.Action, s.runbooks+"/"+text.Runbook
}
