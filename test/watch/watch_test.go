//go:build alerts

// Package watch_test has the daemon watch a real Prometheus and Alertmanager, on the files that
// `rollcall wire` wrote. The cluster is simulated, and its exporters are stand-ins.
package watch_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/promtest"
	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

const patience = 3 * time.Minute

type site struct {
	cluster      *sim.Server
	daemon       *rollcalltest.Daemon
	alertmanager *promtest.Alertmanager
	// wired has the files that the servers run on.
	wired   string
	trouble atomic.Bool
}

func (s *site) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	trouble := 0
	if s.trouble.Load() {
		trouble = 1
	}
	fmt.Fprintf(w, "kafka_server_replicamanager_underreplicatedpartitions %d\nkafka_controller_kafkacontroller_offlinepartitionscount %[1]d\n", trouble)
}

func write(t *testing.T, path, text string) {
	testtool.Must(t, os.WriteFile(path, []byte(text), 0o600))
}

func newSite(t *testing.T) *site {
	t.Parallel()
	prometheus, dir := promtest.NewPrometheus(t), t.TempDir()
	s := &site{alertmanager: promtest.NewAlertmanager(t), wired: filepath.Join(t.TempDir(), "wired")}
	exporters := httptest.NewServer(s)
	t.Cleanup(exporters.Close)
	for _, name := range []string{"prometheus.yml", "alertmanager.yml", "team.rules.yml"} {
		write(t, filepath.Join(dir, name), strings.NewReplacer("$ALERTMANAGER", s.alertmanager.Addr, "$WEBHOOK", s.alertmanager.Webhook, "$EXPORTERS", exporters.URL).
			Replace(testtool.ReadFile(t, filepath.Join("testdata", name))))
	}
	run := func(dir string) {
		s.alertmanager.Run(t, filepath.Join(dir, "alertmanager.yml"))
		prometheus.Run(t, filepath.Join(dir, "prometheus.yml"))
		prometheus.Await(t, patience, `sum(up{job="jmx"}) == 6`)
	}
	run(dir)

	var err error
	s.cluster, err = sim.Serve(sim.New(sim.Spec{Topics: sim.Topics(6)}), sim.Options{})
	testtool.Must(t, err)
	t.Cleanup(func() { _ = s.cluster.Close() })
	s.daemon = rollcalltest.New(t, rollcalltest.Settings{
		"ROLLCALL_BROKERS": strings.Join(s.cluster.Addrs(), ","), "ROLLCALL_CLUSTER_NAME": "eu", "ROLLCALL_STATE_DIR": t.TempDir(), "ROLLCALL_LINGER": "5s",
		"ROLLCALL_PROMETHEUS_URL": prometheus.Addr, "ROLLCALL_ALERTMANAGER_URL": s.alertmanager.Addr, "ROLLCALL_WIRING_INTERVAL": "3s",
	})
	s.daemon.ScrapeInterval = time.Second
	if r := rollcalltest.Run(t, s.daemon.Settings, "wire", "--prometheus", prometheus.Addr, "--alertmanager", s.alertmanager.Addr, "--target", s.daemon.Addr, "--out", s.wired,
		"--prometheus-config", filepath.Join(dir, "prometheus.yml"), "--alertmanager-config", filepath.Join(dir, "alertmanager.yml")); r.ExitCode != 0 {
		t.Fatal(r)
	}
	run(s.wired)
	started := s.daemon.Start(t)
	prometheus.Await(t, patience, `rollcall_verdict{verdict="healthy"} == 1`)
	s.await(t, "/api/v1/status", `"checked_at"`)
	s.daemon.Always(t, started, noProblem)
	return s
}

var noProblem = rollcalltest.Metric("rollcall_wiring_problem").Is(0)

func (s *site) await(t *testing.T, path string, phrases ...string) (body string) {
	t.Helper()
	testtool.Await(t, patience, path, func() error {
		_, body = s.daemon.Get(t, path)
		for _, phrase := range phrases {
			if !strings.Contains(body, phrase) {
				return fmt.Errorf("it lacks %s:\n%s", phrase, body)
			}
		}
		return nil
	})
	return body
}

func (s *site) wantDoctor(t *testing.T, exit int, phrase string) {
	t.Helper()
	r := rollcalltest.Run(t, s.daemon.Settings, "doctor")
	if r.ExitCode != exit || !strings.Contains(r.Stdout, phrase) || strings.Contains(r.Stdout, "All is well") != (exit == 0) {
		t.Errorf("want exit %d and %q: %v", exit, phrase, r)
	}
}

func TestAnEditThatBreaksTheWiringRaisesATicket(t *testing.T) {
	s := newSite(t)
	s.wantDoctor(t, 0, "no problem with Prometheus")
	file := filepath.Join(s.wired, "alertmanager.yml")
	sound := testtool.ReadFile(t, file)
	write(t, file, strings.ReplaceAll(sound, "ReplicasBehind", "Renamed"))
	s.alertmanager.Run(t, file)

	s.alertmanager.Await(t, patience, promtest.Filter{Receiver: "kafka", Status: promtest.Firing, Labels: promtest.Labels{
		"alertname": "RollcallWiringBroken", "kafka_cluster": "eu", "problem": "noise_not_held",
	}})
	s.await(t, "/", "Alert wiring:", "ReplicasBehind would notify in a sound restart")
	s.wantDoctor(t, 1, "[noise_not_held]")
	if !strings.Contains(s.daemon.Log(), `"problem":"noise_not_held"`) {
		t.Error("it was not logged")
	}

	write(t, file, sound)
	s.alertmanager.Run(t, file)
	s.daemon.Eventually(t, time.Now(), patience, noProblem)
}

func TestARestartsEventNamesWhatWasHeldAndSent(t *testing.T) {
	s := newSite(t)
	stopped := time.Now()
	s.cluster.Do(func(c *sim.Cluster) { c.Stop(1) })
	s.trouble.Store(true)
	const want = `"alerts":{"held":["ReplicasBehind"],"sent":[{"alert":"Offline","receiver":"kafka"}]`
	s.await(t, "/api/v1/events", want)
	if len(s.alertmanager.Sent().Like(promtest.Filter{Receiver: "kafka", Labels: promtest.Labels{"alertname": "Offline", "kafka_cr": "eu"}})) == 0 {
		t.Error("Offline is said to be sent, and the receiver has not got it")
	}
	for _, name := range []string{"ReplicasBehind", "TheirsOffline"} {
		s.alertmanager.Await(t, patience, promtest.Filter{Labels: promtest.Labels{"alertname": name, "kafka_cr": "us"}})
	}
	s.await(t, "/", "Held back", "<bdi>ReplicasBehind</bdi>", "<bdi>Offline</bdi>")

	s.trouble.Store(false)
	s.cluster.Do(func(c *sim.Cluster) { c.Start(1) })
	id := regexp.MustCompile(`"id":"(\w+)"`).FindStringSubmatch(s.await(t, "/api/v1/events", `"end":`))[1]
	s.daemon.Always(t, stopped, noProblem)
	if sent := s.alertmanager.Sent().Like(promtest.Filter{Labels: promtest.Labels{"alertname": "ReplicasBehind", "kafka_cr": "eu"}}); len(sent) > 0 {
		t.Errorf("ReplicasBehind is said to be only held:\n%v", sent)
	}

	s.daemon.Stop(t)
	s.daemon.Start(t)
	s.await(t, "/api/v1/events/"+id, want)
	s.await(t, "/api/v1/events/"+id+".md", "**Held:** `ReplicasBehind`\n", "**Sent:** `Offline` to `kafka`\n")
	s.await(t, "/?event="+id, "<bdi>ReplicasBehind</bdi>", "<bdi>Offline</bdi>")
}
