package promtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"rollcall/internal/testkit/testtool"
)

// Alertmanager is a running server, and the webhook that its receivers lead to.
type Alertmanager struct {
	server
	// Webhook is the URL that keeps every notification.
	Webhook string

	mu   sync.Mutex
	sent Notifications
}

type alertmanagerConfig struct {
	Templates []string             `yaml:"templates"`
	Receivers []receiver           `yaml:"receivers"`
	Rest      map[string]yaml.Node `yaml:",inline"`
}

type receiver struct {
	Name     string              `yaml:"name"`
	Webhooks []map[string]string `yaml:"webhook_configs,omitempty"`
}

// StartAlertmanager runs a configuration as it is, but for giving the webhook to every receiver except "nobody".
// Under -short it skips the test. With -v, or on failure, the notifications are logged.
func StartAlertmanager(t testing.TB, configFile string) *Alertmanager {
	t.Helper()
	a := NewAlertmanager(t)
	config := ReadYAML[alertmanagerConfig](t, configFile)
	for i, name := range config.Templates {
		config.Templates[i] = filepath.Join(filepath.Dir(configFile), name)
	}
	for i, r := range config.Receivers {
		if r.Name != "nobody" {
			config.Receivers[i].Webhooks = []map[string]string{{"url": a.Webhook}}
		}
	}
	a.Run(t, writeYAML(t, filepath.Join(t.TempDir(), "alertmanager.yml"), config))
	return a
}

// NewAlertmanager has an address and a webhook, for a configuration to name, and is yet to Run.
func NewAlertmanager(t testing.TB) *Alertmanager {
	t.Helper()
	testtool.SkipShort(t)
	a := &Alertmanager{}
	webhook := httptest.NewServer(http.HandlerFunc(a.receive))
	t.Cleanup(func() {
		webhook.Close()
		t.Logf("notifications:\n%v", a.Sent())
	})
	a.server, a.Webhook = newServer(t, "Alertmanager", "prometheus-alertmanager"), webhook.URL
	return a
}

// Run starts the server on a file exactly as it is, in place of any earlier run and with none of its alerts.
func (a *Alertmanager) Run(t testing.TB, configFile string) {
	t.Helper()
	a.start(t, exec.Command(testtool.Path(t, a.Program),
		"--config.file="+configFile,
		"--storage.path="+a.dataDir(),
		"--web.listen-address="+a.Addr,
		"--cluster.listen-address=",
	))
}

func (a *Alertmanager) receive(w http.ResponseWriter, r *http.Request) {
	notification := Notification{At: time.Now()}
	if err := json.NewDecoder(r.Body).Decode(&notification); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sent = append(a.sent, notification)
}

// Sent gives every notification so far.
func (a *Alertmanager) Sent() Notifications {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.sent)
}

// Await waits for a notification that the filter picks, and returns the first.
func (a *Alertmanager) Await(t testing.TB, within time.Duration, filter Filter) Notification {
	t.Helper()
	testtool.Await(t, within, fmt.Sprintf("a notification like %+v", filter), func() error {
		if sent := a.Sent(); len(sent.Like(filter)) == 0 {
			return fmt.Errorf("there were only:\n%v", sent)
		}
		return nil
	})
	return a.Sent().Like(filter)[0]
}

// Inhibited gives the alerts that an inhibit rule is holding back now.
func (a *Alertmanager) Inhibited(t testing.TB) []Alert { return a.alerts(t, true) }

// Uninhibited gives the other alerts that it has.
func (a *Alertmanager) Uninhibited(t testing.TB) []Alert { return a.alerts(t, false) }

func (a *Alertmanager) alerts(t testing.TB, inhibited bool) (alerts []Alert) {
	t.Helper()
	var all []struct {
		Labels Labels
		Status struct{ InhibitedBy []string }
	}
	testtool.Must(t, a.getJSON("/api/v2/alerts", &all))
	for _, alert := range all {
		if len(alert.Status.InhibitedBy) > 0 == inhibited {
			alerts = append(alerts, Alert{Status: Firing, Labels: alert.Labels})
		}
	}
	return alerts
}
