package notify

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"rollcall/detector"
	"rollcall/internal/alert"
)

// A Receiver is a kind of place that is told, fit for a label.
type Receiver string

// The receivers.
const (
	PagerDuty Receiver = "pagerduty"
	Slack     Receiver = "slack"
	Webhook   Receiver = "webhook"
	Heartbeat Receiver = "heartbeat"
)

// Status says whether notifications arrive. It holds no secret.
type Status struct {
	Receivers []ReceiverStatus `json:"receivers"`
	// OutboxProblem is one line, and empty while there is none.
	OutboxProblem string `json:"outbox_problem,omitempty"`
}

// ReceiverStatus counts from the start of the process.
type ReceiverStatus struct {
	Receiver Receiver `json:"receiver"`
	// Failing means that the latest try failed, or that a notification that has failed still waits.
	Failing     bool      `json:"failing"`
	LastError   string    `json:"last_error,omitempty"`
	LastFailure time.Time `json:"last_failure,omitzero"`
	LastSuccess time.Time `json:"last_success,omitzero"`
	// Latency is that of the latest try.
	Latency detector.Seconds `json:"latency_seconds"`
	// Pending notifications have yet to be accepted. PendingSince is when the oldest was made.
	Pending      int       `json:"pending"`
	PendingSince time.Time `json:"pending_since,omitzero"`
	Attempts     int       `json:"attempts"`
	Failures     int       `json:"failures"`
	Dropped      int       `json:"dropped"`
}

// Status never waits for a receiver or the disk. It is nil while every receiver is off.
func (n *Notifier) Status() *Status {
	if n == nil {
		return nil
	}
	status := &Status{}
	for _, s := range n.senders {
		status.Receivers = append(status.Receivers, s.status())
	}
	for _, s := range n.schedules {
		status.Receivers = append(status.Receivers, s.health.status())
	}
	if n.outbox != nil {
		if problem := n.outbox.problem.Load(); problem != nil {
			status.OutboxProblem = *problem
		}
	}
	return status
}

// slowAnswer is the latency from which a receiver delays pages by more than rollcall may.
const slowAnswer = 2 * time.Second

// Trouble is a sentence on a receiver that is failing or slow, and otherwise empty.
func (s ReceiverStatus) Trouble() string {
	switch {
	case s.Failing && s.Pending > 0:
		return fmt.Sprintf("Cannot notify %s: %s. Waiting to be sent: %d, since %s.", s.Receiver, s.LastError, s.Pending, clock(s.PendingSince))
	case s.Failing:
		return fmt.Sprintf("Cannot notify %s: %s.", s.Receiver, s.LastError)
	case s.Latency.Duration() >= slowAnswer:
		return fmt.Sprintf("The last try at notifying %s took %.0f s.", s.Receiver, s.Latency)
	}
	return ""
}

// Tickets asks for one while any receiver is failing, so that the others tell of it.
func (n *Notifier) Tickets() []alert.Alert {
	if n == nil {
		return nil
	}
	var lines []string
	for _, s := range n.Status().Receivers {
		if s.Failing {
			lines = append(lines, s.Trouble())
		}
	}
	if lines == nil {
		return nil
	}
	return []alert.Alert{{Name: alert.RollcallDegraded, Cause: alert.NotificationFailing, Detail: strings.Join(lines, "\n")}}
}

// health counts one receiver's tries, and logs when its trouble begins, changes or ends.
type health struct {
	receiver Receiver
	log      zerolog.Logger

	mu     sync.Mutex
	counts ReceiverStatus
	// pageLogged is set once the present trouble has been logged as costing a page.
	pageLogged bool
}

func newHealth(receiver Receiver, log zerolog.Logger) *health {
	return &health{receiver: receiver, log: log.With().Str("receiver", string(receiver)).Logger(), counts: ReceiverStatus{Receiver: receiver}}
}

func (h *health) status() ReceiverStatus {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.counts
}

func (h *health) tried(took time.Duration, err error, isPage bool) {
	h.mu.Lock()
	c, was := &h.counts, h.counts
	c.Attempts, c.Failing, c.Latency = c.Attempts+1, err != nil, detector.Seconds(took.Seconds())
	if err == nil {
		c.LastSuccess = time.Now()
	} else {
		c.Failures, c.LastFailure, c.LastError = c.Failures+1, time.Now(), err.Error()
	}
	firstPage := isPage && !h.pageLogged
	h.pageLogged = err != nil && (isPage || h.pageLogged)
	h.mu.Unlock()

	switch {
	case err == nil && isPage:
		h.log.Info().Msg("the receiver has accepted a page")
	case err == nil && was.Failing:
		h.log.Info().Msg("the receiver accepts notifications again")
	case err == nil:
	case firstPage:
		h.log.Error().Err(err).Msg("cannot deliver a page, and will try again")
	case !was.Failing || was.LastError != err.Error():
		h.log.Warn().Err(err).Msg("cannot notify the receiver, and will try again")
	}
}

func (h *health) dropped(group, why string) {
	h.mu.Lock()
	h.counts.Dropped++
	h.mu.Unlock()
	h.log.Error().Str("group", group).Msg("a notification is dropped: " + why)
}
