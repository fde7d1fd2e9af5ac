package receivertest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"
)

// PagerDutyKey is the one integration key that the mock knows.
const PagerDutyKey = "0f3a9c51d7e24b68a1c5e7092b4d6f8e"

// PagerDuty is the Events API v2, and the incidents that its events open.
type PagerDuty struct {
	Receiver
	incidents []Incident
	changes   []string
}

// An Incident has woken someone once.
type Incident struct {
	Key, Summary, Class string
	Details             map[string]string
	Opened, Resolved    time.Time
	// Triggers after the first only add to its log.
	Triggers int
}

// NewPagerDuty has no incidents.
func NewPagerDuty() *PagerDuty {
	p := &PagerDuty{}
	p.serve = p.enqueue
	return p
}

type pagerDutyEvent struct {
	RoutingKey string `json:"routing_key"`
	Action     string `json:"event_action"`
	DedupKey   string `json:"dedup_key"`
	Payload    struct {
		Summary, Source, Severity, Class string
		Timestamp                        time.Time
		Details                          map[string]string `json:"custom_details"`
	}
}

func (p *PagerDuty) enqueue(c Call) (int, string) {
	isChange := c.Path == "/v2/change/enqueue"
	var e pagerDutyEvent
	switch {
	case c.Method != http.MethodPost || c.Path != "/v2/enqueue" && !isChange:
		return http.StatusNotFound, ""
	case len(c.Body) > 512<<10:
		return http.StatusRequestEntityTooLarge, ""
	case json.Unmarshal([]byte(c.Body), &e) != nil:
		return http.StatusBadRequest, "Malformed JSON"
	case e.RoutingKey != PagerDutyKey:
		return http.StatusBadRequest, "Invalid routing key"
	case e.fault(isChange) != "":
		return http.StatusBadRequest, fmt.Sprintf(`{"status":"invalid event","message":"Event object is invalid","errors":[%q]}`, e.fault(isChange))
	}
	open := slices.IndexFunc(p.incidents, func(i Incident) bool { return i.Key == e.DedupKey && i.Resolved.IsZero() })
	switch {
	case isChange:
		p.changes = append(p.changes, e.Payload.Summary)
	case e.Action == "trigger" && open < 0:
		p.incidents = append(p.incidents, Incident{
			Key: e.DedupKey, Summary: e.Payload.Summary, Class: e.Payload.Class, Details: e.Payload.Details, Opened: time.Now(), Triggers: 1,
		})
	case e.Action == "trigger":
		p.incidents[open].Triggers++
	case open >= 0:
		p.incidents[open].Resolved = time.Now()
	}
	return http.StatusAccepted, `{"status":"success","message":"Event processed"}`
}

func (e pagerDutyEvent) fault(isChange bool) string {
	switch {
	case !isChange && (e.DedupKey == "" || len(e.DedupKey) > 255):
		return "'dedup_key' is missing or too long"
	case !isChange && e.Action == "resolve":
		return ""
	case !isChange && e.Action != "trigger":
		return "'event_action' is invalid"
	case e.Payload.Summary == "" || utf8.RuneCountInString(e.Payload.Summary) > 1024:
		return "'payload.summary' is missing or too long"
	case !isChange && (e.Payload.Source == "" || !slices.Contains([]string{"critical", "error", "warning", "info"}, e.Payload.Severity)):
		return "'payload.source' or 'payload.severity' is invalid"
	}
	return ""
}

// Incidents are in the order in which they opened.
func (p *PagerDuty) Incidents() []Incident {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.incidents)
}

// States gives each incident as "under_min_isr open" or "RollcallBlind resolved", sorted.
func (p *PagerDuty) States() (states []string) {
	for _, i := range p.Incidents() {
		name, state := i.Class, " open"
		if name == "" {
			name = i.Details["alertname"]
		}
		if !i.Resolved.IsZero() {
			state = " resolved"
		}
		states = append(states, name+state)
	}
	slices.Sort(states)
	return states
}

// Changes gives the summary of each change event.
func (p *PagerDuty) Changes() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.changes)
}
