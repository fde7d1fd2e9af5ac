// Package notify sends one cluster's alerts straight to PagerDuty, Slack and
// webhooks, and feeds a heartbeat, for teams that have no Prometheus.
//
// Each round, a receiver's ledger is compared with the alerts that fire. The
// differences become notices, which its sender delivers and the outbox keeps.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/panics"
)

// stopWait is how long stopping waits for the receivers, and then for the disk.
const stopWait = time.Second

// Options are a notifier's surroundings.
type Options struct {
	Settings Settings
	Cluster  string
	// Labels go on everything that is sent.
	Labels map[string]string
	// StateDir is empty if nothing is to outlast the process.
	StateDir string
	Version  string
	// Publishers are run, shown and tested beside the heartbeat.
	Publishers []Publisher
	Logger     zerolog.Logger
}

// A Notifier is safe for concurrent use.
type Notifier struct {
	subject subject
	client  *client
	// accounts has a sender for each receiver, and senders those that are on. The
	// rest only keep what they were told, so that they resolve it once they are back.
	accounts, senders []*sender
	schedules         []*schedule
	outbox            *outbox
	opening           sync.Once

	mu     sync.Mutex
	latest Round
}

// New checks the settings and reads their files. It returns nil if every receiver is off.
func New(o Options) (*Notifier, error) {
	s := o.Settings
	key, keyErr := openSecret("ROLLCALL_PAGERDUTY_KEY", s.PagerDutyKey, s.PagerDutyKeyFile, checkKey)
	_, addressErr := openSecret("ROLLCALL_PAGERDUTY_URL", s.PagerDutyURL, "", checkURL)
	slackURL, slackErr := openSecret("ROLLCALL_SLACK_URL", s.SlackURL, s.SlackURLFile, checkURL)
	webhookURL, webhookErr := openSecret("ROLLCALL_WEBHOOK_URL", s.WebhookURL, s.WebhookURLFile, checkURL)
	heartbeatURL, heartbeatErr := openSecret("ROLLCALL_HEARTBEAT_URL", s.HeartbeatURL, s.HeartbeatURLFile, checkURL)
	if err := cmp.Or(keyErr, addressErr, slackErr, webhookErr, heartbeatErr); err != nil {
		return nil, err
	}
	if s.RunbooksURL != "" && !isURL(s.RunbooksURL) {
		return nil, fmt.Errorf("ROLLCALL_RUNBOOKS_URL: %w", checkURL(s.RunbooksURL))
	}
	if key == nil && s.PagerDutyURL != "" {
		return nil, errors.New("ROLLCALL_PAGERDUTY_URL is set, and nothing would page: set ROLLCALL_PAGERDUTY_KEY or ROLLCALL_PAGERDUTY_KEY_FILE too")
	}
	if cmp.Or(key, slackURL, webhookURL, heartbeatURL) == nil && len(o.Publishers) == 0 {
		return nil, nil
	}

	n := &Notifier{
		subject: subject{cluster: o.Cluster, runbooks: cmp.Or(strings.TrimRight(s.RunbooksURL, "/"), "docs/runbooks"), labels: o.Labels},
		client:  newClient(o.Version), latest: Round{Assessment: &detector.Assessment{}},
	}
	n.addSender(PagerDuty, key != nil, newPagerDuty(key, string(s.PagerDutyURL)), o.Logger)
	n.addSender(Slack, slackURL != nil, slack{slackURL}, o.Logger)
	n.addSender(Webhook, webhookURL != nil, webhook{webhookURL}, o.Logger)
	if heartbeatURL != nil {
		n.addPublisher(heartbeat{heartbeatURL, s.HeartbeatInterval, n.client}, o.Logger)
	}
	for _, p := range o.Publishers {
		n.addPublisher(p, o.Logger)
	}
	if o.StateDir != "" && n.senders != nil {
		n.outbox = newOutbox(o.StateDir, n.accounts, o.Logger)
	}
	return n, nil
}

func (n *Notifier) addSender(receiver Receiver, on bool, f format, log zerolog.Logger) {
	s := &sender{format: f, client: n.client, health: newHealth(receiver, log), wake: newSignal()}
	if n.accounts = append(n.accounts, s); on {
		n.senders = append(n.senders, s)
	}
}

func (n *Notifier) addPublisher(p Publisher, log zerolog.Logger) {
	n.schedules = append(n.schedules, &schedule{publisher: p, health: newHealth(p.Receiver(), log), wake: newSignal()})
}

// Inherit takes over what a stopped notifier had said, and had yet to deliver. Call it before Start.
func (n *Notifier) Inherit(earlier *Notifier) {
	for i, s := range n.accounts {
		saved, _ := earlier.accounts[i].snapshot()
		s.restore(saved)
		s.changed.raise()
	}
}

// Unresolved names the alerts whose end some receiver has yet to hear of.
func (n *Notifier) Unresolved() (titles []string) {
	if n == nil {
		return nil
	}
	for _, s := range n.accounts {
		a, _ := s.snapshot()
		for _, pending := range a.Pending {
			a.Open = append(a.Open, pending.Alerts...)
		}
		for _, e := range a.Open {
			titles = append(titles, title([]entry{e}))
		}
	}
	slices.Sort(titles)
	return slices.Compact(titles)
}

// Observe takes each round, and waits for no receiver.
func (n *Notifier) Observe(a *detector.Assessment, alerts alert.Status) {
	if n.outbox != nil {
		n.opening.Do(n.outbox.awaitOpen)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.latest = n.latest.next(a, alerts, time.Now())
	for _, s := range n.senders {
		s.observe(n.subject, n.latest)
	}
	for _, s := range n.schedules {
		s.observe(n.latest)
	}
}

// Start delivers, even after ctx has ended, until stop is called. That takes at most two seconds. Call it once.
func (n *Notifier) Start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { defer panics.Recover(ctx); n.run(ctx) })
	return func() { cancel(); running.Wait() }
}

func (n *Notifier) run(ctx context.Context) {
	requests, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	sent, saved := make(chan struct{}), make(chan struct{})
	go func() {
		defer panics.Recover(ctx)
		defer close(saved)
		if n.outbox != nil {
			n.outbox.run(sent)
		}
		<-sent
	}()
	var workers sync.WaitGroup
	for _, s := range n.senders {
		workers.Go(func() { defer panics.Recover(ctx); s.run(ctx, requests) })
	}
	for _, s := range n.schedules {
		workers.Go(func() { defer panics.Recover(ctx); s.run(ctx) })
	}

	<-ctx.Done()
	defer time.AfterFunc(stopWait, abandon).Stop()
	go func() { workers.Wait(); close(sent) }()
	select {
	case <-saved:
	case <-time.After(2 * stopWait):
	}
}
