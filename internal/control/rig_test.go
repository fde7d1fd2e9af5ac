package control_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"rollcall/internal/alert"
	"rollcall/internal/config"
	"rollcall/internal/control"
	"rollcall/internal/monitor"
	"rollcall/internal/report"
	"rollcall/internal/testkit/monitortest"
	"rollcall/internal/testkit/testtool"
)

const (
	token    = "open-sesame"
	diskSwap = `{"brokers": [2], "for_seconds": 21600, "reason": "disk swap"}`
)

// A daemon is a store and a real monitor, in front of a simulated cluster.
type daemon struct {
	*control.Store
	t       *testing.T
	monitor *monitor.Monitor
	mux     *http.ServeMux
	stop    func()

	mu  sync.Mutex
	log strings.Builder
}

func withToken(dir string) control.Options {
	return control.Options{Settings: control.Settings{Token: token}, Dir: dir}
}

func onCluster(t *testing.T, id string, story func(*testing.T, *monitortest.Cluster)) {
	t.Helper()
	spec := monitortest.Sound()
	spec.ClusterID = id
	monitortest.Run(t, spec, story)
}

// start returns after the first round.
func start(t *testing.T, c *monitortest.Cluster, o control.Options, adjust ...func(*control.Store)) *daemon {
	d := &daemon{t: t, mux: http.NewServeMux()}
	o.KafkaCluster, o.Logger = "prod", zerolog.New(d)
	o.Alerts = func() alert.Status { return d.monitor.Latest().Alerts() }
	d.Store = control.New(o)
	for _, f := range adjust {
		f(d.Store)
	}
	cfg := config.Default()
	cfg.Brokers, cfg.StateDir = c.Addrs(), o.Dir
	d.monitor = monitor.New(monitor.Options{Config: cfg, Dialer: c.Dialer(), Sources: []monitor.Source{d.Store}, Logger: zerolog.Nop()})
	d.Attach(d.monitor)
	d.Register(d.mux)

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	rounds := d.monitor.Follow()
	_, _ = rounds.Next(ctx)
	running.Go(func() { d.monitor.Run(ctx) })
	d.stop = func() { cancel(); running.Wait() }
	t.Cleanup(d.stop)
	_, err := rounds.Next(ctx)
	testtool.Must(t, err)
	return d
}

func (d *daemon) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.Write(p)
}

func (d *daemon) logged() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.String()
}

// send takes a line such as "POST maintenance", and headers in pairs. Without any it sends the token.
func (d *daemon) send(line, body string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, "/api/v1/"+target, strings.NewReader(body))
	if headers == nil {
		headers = []string{"Authorization", "Bearer " + token}
	}
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	w := httptest.NewRecorder()
	d.mux.ServeHTTP(w, r)
	return w
}

func (d *daemon) do(line, body string) (answer control.Answer) {
	d.t.Helper()
	w := d.send(line, body)
	if w.Code != http.StatusOK {
		d.t.Fatalf("%s: %d %s", line, w.Code, w.Body)
	}
	testtool.Must(d.t, json.Unmarshal(w.Body.Bytes(), &answer))
	return answer
}

func (d *daemon) wantStatus(w *httptest.ResponseRecorder, status int, phrase string) {
	d.t.Helper()
	if w.Code != status || !strings.Contains(w.Body.String(), phrase) {
		d.t.Errorf("want %d with %q, got %d %.300s", status, phrase, w.Code, w.Body)
	}
}

// wantInForce asks both the route and the latest round.
func (d *daemon) wantInForce(want ...string) {
	d.t.Helper()
	var list control.List
	testtool.Must(d.t, json.Unmarshal(d.send("GET declarations", "", "Accept", "*/*").Body.Bytes(), &list))
	var got []string
	for _, declaration := range list.Declarations {
		got = append(got, strings.TrimPrefix(report.Subject(declaration), "maintenance of "))
	}
	if judged := d.monitor.Latest().Declarations; !slices.Equal(got, want) || len(judged) != len(want) {
		d.t.Errorf("want %q in force, got %q, and the detector has %v", want, got, judged)
	}
}

func (d *daemon) wantUnsaved(answer control.Answer, cause string) {
	d.t.Helper()
	if warnings := fmt.Sprint(answer.Warnings); answer.Saved || !strings.Contains(warnings, "will not survive") || !strings.Contains(warnings, cause) {
		d.t.Errorf("saved is %t, with warnings %s; want one about %q", answer.Saved, warnings, cause)
	}
}

func within(t *testing.T, limit time.Duration, do func()) {
	t.Helper()
	began := time.Now()
	if do(); time.Since(began) > limit {
		t.Errorf("it took %v on the fake clock, over %v", time.Since(began), limit)
	}
}
