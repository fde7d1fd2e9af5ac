// Package wiring_test runs `rollcall wire` against real Prometheus and Alertmanager, starts them on
// what it writes, and judges by what they then do.
package wiring_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/internal/testkit/promtest"
	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

const (
	patience = 2 * time.Minute
	// secret is part of every password and token in these tests.
	secret = "hunter2"
)

type labels = promtest.Labels

// A site is a team's Prometheus and Alertmanager.
type site struct {
	prometheus   *promtest.Prometheus
	alertmanager *promtest.Alertmanager
	exporters    *exporters
	// dir has the files that the servers are running on.
	dir       string
	variables []string
}

func serve(t *testing.T, name, brokers string) *rollcalltest.Daemon {
	daemon := rollcalltest.New(t, rollcalltest.Settings{"ROLLCALL_BROKERS": brokers, "ROLLCALL_CLUSTER_NAME": name})
	daemon.ScrapeInterval = 5 * time.Second // Prometheus scrapes it; this is for the timeline
	daemon.Start(t)
	return daemon
}

func newSite(t *testing.T) *site {
	s := &site{dir: t.TempDir(), prometheus: promtest.NewPrometheus(t), alertmanager: promtest.NewAlertmanager(t), exporters: &exporters{}}
	proxy := httptest.NewServer(s.exporters)
	t.Cleanup(proxy.Close)
	s.variables = []string{"$ALERTMANAGER", s.alertmanager.Addr, "$WEBHOOK", s.alertmanager.Webhook, "$EXPORTERS", proxy.URL}
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(t *testing.T, name, text string) {
	testtool.Must(t, os.MkdirAll(filepath.Dir(s.path(name)), 0o750))
	testtool.Must(t, os.WriteFile(s.path(name), []byte(strings.NewReplacer(s.variables...).Replace(text)), 0o600))
}

func (s *site) copy(t *testing.T, from string) {
	testtool.Must(t, fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			s.write(t, name, testtool.ReadFile(t, filepath.Join(from, name)))
		}
		return err
	}))
}

// start runs both servers on a directory's files, until so many of the team's targets have been scraped.
func (s *site) start(t *testing.T, dir string, targets int) {
	s.dir = dir
	s.alertmanager.Run(t, s.path("alertmanager.yml"))
	s.prometheus.Run(t, s.path("prometheus.yml"))
	s.prometheus.Await(t, patience, fmt.Sprintf(`sum(up{job!~"rollcall.*"}) == %d`, targets))
}

func (s *site) awaitRollcall(t *testing.T, clusters int) {
	s.prometheus.Await(t, patience, fmt.Sprintf(`count(rollcall_verdict{verdict="healthy"} == 1) == %d`, clusters))
}

type answer struct {
	rollcalltest.Result
	Match  string
	Alerts []struct {
		Alert, Class, Why string
		Hold              bool
		HeldToday         bool `json:"held_today"`
	}
	Problems []struct{ Problem, Detail, Fix string }
	Warnings []string
}

func (s *site) run(t *testing.T, daemon *rollcalltest.Daemon, exit int, args ...string) rollcalltest.Result {
	t.Helper()
	settings := rollcalltest.Settings{"ROLLCALL_BROKERS": daemon.Settings["ROLLCALL_BROKERS"], "ROLLCALL_CLUSTER_NAME": daemon.Settings["ROLLCALL_CLUSTER_NAME"]}
	result := rollcalltest.Run(t, settings, slices.Concat([]string{"wire", "--prometheus", s.prometheus.Addr, "--alertmanager", s.alertmanager.Addr}, args)...)
	if result.ExitCode != exit {
		t.Fatalf("wire %q: want exit %d, got %v", args, exit, result)
	}
	if strings.Contains(result.Stdout+result.Stderr, secret) {
		t.Errorf("wire %q printed a secret: %v", args, result)
	}
	return result
}

// check runs wire, and wants exactly these kinds of problem.
func (s *site) check(t *testing.T, daemon *rollcalltest.Daemon, problems string, args ...string) answer {
	t.Helper()
	want := slices.Sorted(strings.FieldsSeq(problems))
	a := answer{Result: s.run(t, daemon, min(len(want), 1), append(args, "--json")...)}
	testtool.Must(t, json.Unmarshal([]byte(a.Stdout), &a))
	var got []string
	for _, p := range a.Problems {
		if got = append(got, p.Problem); p.Fix == "" {
			t.Errorf("%s has no fix", p.Problem)
		}
	}
	if got = slices.Compact(slices.Sorted(slices.Values(got))); !slices.Equal(got, want) {
		t.Fatalf("the problems are %q, want %q:\n%s", got, want, a.Stdout)
	}
	return a
}

// wantHeld wants exactly these alerts to be held today.
func (a answer) wantHeld(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, alert := range a.Alerts {
		if alert.HeldToday {
			got = append(got, alert.Alert)
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("held today: %q, want %q:\n%s", got, want, a.Stdout)
	}
}

// fix writes the files to a new directory, has the servers' own tools check them, and wants a second run to change nothing.
func (s *site) fix(t *testing.T, daemon *rollcalltest.Daemon, exit int, args ...string) (out string) {
	t.Helper()
	from := func(dir string) string {
		to := filepath.Join(t.TempDir(), "out")
		result := s.run(t, daemon, exit, append(args, "--target", daemon.Addr, "--out", to,
			"--prometheus-config", filepath.Join(dir, "prometheus.yml"), "--alertmanager-config", filepath.Join(dir, "alertmanager.yml"))...)
		if dir == s.dir {
			t.Log(result)
		}
		return to
	}
	out = from(s.dir)
	again := from(out)
	for _, name := range []string{"prometheus.yml", "alertmanager.yml", "rollcall.rules.yml", "rollcall.tmpl"} {
		if testtool.ReadFile(t, filepath.Join(out, name)) != testtool.ReadFile(t, filepath.Join(again, name)) {
			t.Errorf("a second run changed %s", name)
		}
	}
	for name, check := range map[string][]string{"prometheus.yml": {"promtool", "check", "config"}, "alertmanager.yml": {"amtool", "check-config"}} {
		tool(t, check[0], append(check[1:], filepath.Join(out, name))...)
		if info, err := os.Stat(filepath.Join(out, name)); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("others may read %s: %v, %v", name, info, err)
		}
	}
	return out
}

func tool(t *testing.T, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(testtool.Path(t, name), args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", name, args, err, output, &stderr)
	}
	return string(output)
}

// awaitInhibited waits until Alertmanager holds an alert with each set of labels.
func (s *site) awaitInhibited(t *testing.T, wanted ...labels) {
	t.Helper()
	testtool.Await(t, patience, "inhibited alerts", func() error {
		inhibited := s.alertmanager.Inhibited(t)
		for _, want := range wanted {
			if !slices.ContainsFunc(inhibited, func(a promtest.Alert) bool { return a.Labels.Has(want) }) {
				return fmt.Errorf("%v is not among %v", want, inhibited)
			}
		}
		return nil
	})
}

func (s *site) awaitSent(t *testing.T, receiver string, alert labels) time.Time {
	t.Helper()
	return s.alertmanager.Await(t, patience, promtest.Filter{Receiver: receiver, Status: promtest.Firing, Labels: alert}).At
}

func (s *site) wantUnsent(t *testing.T, alerts ...labels) {
	t.Helper()
	for _, alert := range alerts {
		if sent := s.alertmanager.Sent().Like(promtest.Filter{Labels: alert}); len(sent) > 0 {
			t.Errorf("%v was sent:\n%v", alert, sent)
		}
	}
}

// exporters answers for every stand-in target, as its proxy. In trouble, hosts whose names end in
// -1 or -3 are down, and the others have under-replicated partitions and offline ones.
type exporters struct{ trouble atomic.Bool }

func (e *exporters) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	trouble := 0
	if e.trouble.Load() {
		trouble = 1
	}
	switch host, _, _ := strings.Cut(r.URL.Hostname(), "."); {
	case trouble == 1 && (strings.HasSuffix(host, "-1") || strings.HasSuffix(host, "-3")):
		w.WriteHeader(http.StatusBadGateway)
	case strings.HasPrefix(host, "web"):
		fmt.Fprintln(w, "http_requests_total 1")
	case host == "both":
		fmt.Fprintf(w, "%[1]s{estate=\"a\"} %[2]d\n%[1]s{estate=\"b\"} %[2]d\n", underReplicated, trouble)
	case strings.HasSuffix(host, "exporter"):
		fmt.Fprintf(w, "kafka_topic_partition_under_replicated_partition{topic=\"payments\",partition=\"0\"} %d\n", trouble)
	default:
		fmt.Fprintf(w, "kafka_server_replicamanager_underreplicatedpartitions %d\nkafka_controller_kafkacontroller_offlinepartitionscount %[1]d\n", trouble)
	}
}
