package notify

import (
	"cmp"
	"maps"
	"net/url"
	"strings"
	"time"
)

const (
	pagerDutyURL        = "https://events.pagerduty.com"
	maxPagerDutySummary = 1024
)

// pagerDuty speaks the Events API v2.
type pagerDuty struct {
	key                   *secret
	alertsURL, changesURL string
}

// newPagerDuty takes a region's host, or the whole address for alerts as Alertmanager does.
func newPagerDuty(key *secret, address string) pagerDuty {
	u, _ := url.Parse(cmp.Or(address, pagerDutyURL)) // it has been checked
	switch u.Path = strings.TrimRight(u.Path, "/"); u.Path {
	case "", "/v2":
		u.Path = "/v2/enqueue"
	}
	alerts := u.String()
	u.Path = strings.TrimSuffix(u.Path, "/enqueue") + "/change/enqueue"
	return pagerDuty{key, alerts, u.String()}
}

// A trigger on an open key only logs. So each reason has a key of its own, to wake someone again;
// and a repeat is harmless, and reopens a page that was resolved by an instance that saw less.
func (pagerDuty) policy() policy {
	return policy{rolls: true, group: func(e entry) string { return e.Key }, repeat: 5 * time.Minute, repeatOnReturn: true}
}

type pagerDutyEvent struct {
	RoutingKey string            `json:"routing_key"`
	Action     string            `json:"event_action,omitempty"`
	DedupKey   string            `json:"dedup_key,omitempty"`
	Client     string            `json:"client,omitempty"`
	Payload    *pagerDutyPayload `json:"payload,omitempty"`
	Links      []pagerDutyLink   `json:"links,omitempty"`
}

type pagerDutyPayload struct {
	Summary   string            `json:"summary"`
	Source    string            `json:"source"`
	Timestamp time.Time         `json:"timestamp"`
	Severity  string            `json:"severity,omitempty"`
	Group     string            `json:"group,omitempty"`
	Class     string            `json:"class,omitempty"`
	Details   map[string]string `json:"custom_details"`
}

type pagerDutyLink struct {
	Href string `json:"href"`
	Text string `json:"text"`
}

func (p pagerDuty) request(n notice) request {
	if n.Roll != nil {
		return p.enqueue(p.changesURL, changeEvent(n.Roll))
	}
	return p.enqueue(p.alertsURL, alertEvent(n.Alerts[0]))
}

func (p pagerDuty) enqueue(address string, event pagerDutyEvent) request {
	event.RoutingKey = p.key.value()
	r := post(address, event)
	r.key = event.RoutingKey
	return r
}

func alertEvent(e entry) pagerDutyEvent {
	if !e.firing() {
		return pagerDutyEvent{Action: "resolve", DedupKey: e.Key}
	}
	details := withLabels(annotations(e), e.Labels)
	event := pagerDutyEvent{Action: "trigger", DedupKey: e.Key, Client: "rollcall", Payload: &pagerDutyPayload{
		Summary: clip(e.Summary, maxPagerDutySummary), Source: e.Cluster, Timestamp: e.Start.UTC(),
		Severity: "critical", Group: string(e.Name), Class: e.Cause, Details: details,
	}}
	if isURL(e.Runbook) {
		event.Links = []pagerDutyLink{{e.Runbook, "Runbook"}}
	}
	return event
}

// withLabels lets no label, such as one named action, take the place of the text.
func withLabels(details, labels map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, labels)
	maps.Copy(all, details)
	return all
}

func changeEvent(r *roll) pagerDutyEvent {
	details := withLabels(map[string]string{"kafka_cluster": r.Cluster, "event": r.EventID, "description": r.Detail}, r.Labels)
	return pagerDutyEvent{Payload: &pagerDutyPayload{
		Summary: clip(r.Summary, maxPagerDutySummary), Source: r.Cluster, Timestamp: r.At.UTC(), Details: details,
	}}
}
