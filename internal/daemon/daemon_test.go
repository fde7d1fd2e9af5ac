package daemon_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/detector"
	"rollcall/internal/config"
	"rollcall/internal/connect/msk"
	"rollcall/internal/daemon"
	"rollcall/internal/monitor"
	"rollcall/internal/sim"
	"rollcall/internal/sim/mskmock"
	"rollcall/internal/testkit/golden"
	"rollcall/internal/testkit/monitortest"
	"rollcall/internal/web"
)

const listen = "127.0.0.1:19308"

// A rig is a daemon and its cluster, in a synctest bubble.
type rig struct {
	*testing.T
	*monitortest.Cluster
	options monitor.Options
	client  *http.Client
	stop    func()
	// log may be read once the daemon has stopped.
	log bytes.Buffer
}

func play(t *testing.T, story func(*rig)) {
	t.Helper()
	monitortest.Run(t, monitortest.Sound(), func(t *testing.T, c *monitortest.Cluster) {
		r := &rig{T: t, Cluster: c, client: &http.Client{Transport: &http.Transport{DialContext: c.Pipes.DialContext, DisableKeepAlives: true}}}
		r.options = monitor.Options{
			Config: config.Default(), Version: "v1.2.3", Dialer: c.Dialer(), Logger: zerolog.New(zerolog.SyncWriter(&r.log)).Level(zerolog.InfoLevel),
		}
		r.options.Config.Brokers, r.options.Config.ClusterName = c.Addrs(), "prod"
		story(r)
	})
}

func (r *rig) start() {
	listener, _ := r.Pipes.Listen(listen)
	ctx, cancel := context.WithCancel(r.Context())
	ended := make(chan error)
	go func() { ended <- daemon.Run(ctx, listener, r.options) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			r.Error(err)
		}
	})
	r.Cleanup(r.stop)
}

func (r *rig) after(wait time.Duration, act func(*sim.Cluster)) {
	time.Sleep(wait)
	r.Do(act)
}

// want fetches a route, and wants a status and some phrases.
func (r *rig) want(path string, status int, phrases ...string) string {
	r.Helper()
	response, err := r.client.Get("http://" + listen + path)
	if err != nil {
		r.Error(err)
		return ""
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		r.Errorf("%s: %d, want %d: %v\n%.2000s", path, response.StatusCode, status, err, body)
	}
	for _, phrase := range phrases {
		if !strings.Contains(string(body), phrase) {
			r.Errorf("%s lacks %s:\n%.2000s", path, phrase, body)
		}
	}
	return string(body)
}

func (r *rig) status() (s web.Status) {
	r.Helper()
	if err := json.Unmarshal([]byte(r.want("/api/v1/status", http.StatusOK)), &s); err != nil {
		r.Fatal(err)
	}
	return s
}

// journal stops the daemon, and gives the gist of each line of its log.
func (r *rig) journal() string {
	r.stop()
	var gist []string
	for line := range strings.Lines(r.log.String()) {
		var entry struct {
			Level, Message, Verdict, Cause, Evidence string
			Reasons                                  []string
		}
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			r.Fatalf("%v: %s", err, line)
		}
		if entry.Verdict != "" {
			entry.Message = ""
		}
		words := append([]string{entry.Level, entry.Message, entry.Verdict, entry.Cause, entry.Evidence}, entry.Reasons...)
		gist = append(gist, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return strings.Join(gist, "\n") + "\n"
}

func TestARestartOnEveryRouteAndInTheLog(t *testing.T) {
	play(t, func(r *rig) {
		r.start()
		r.after(time.Minute, func(c *sim.Cluster) { c.Stop(2) })
		time.Sleep(time.Minute)
		r.want("/metrics", 200, `rollcall_verdict{kafka_cluster="prod",verdict="maintenance"} 1`, `rollcall_suppress{kafka_cluster="prod"} 1`, `version="v1.2.3"`)
		r.want("/", 200, "prod", "Broker 2")
		r.want("/api/v1/check?broker=1", 409, `"answer": "no"`, `"orders"`)
		r.want("/api/v1/check?host=127.0.0.1:9002", 200, `"answer": "yes"`, `"broker": 2`)
		id := r.status().Event.ID

		r.Do(func(c *sim.Cluster) { c.Start(2) })
		time.Sleep(30 * time.Minute)
		r.want("/api/v1/events", 200, `"kind":"restart"`, `"end":`)
		r.want("/api/v1/events/"+id+".md", 200, "az-b")
		r.want("/?event="+id, 200, "az-b")
		r.want("/api/v1/events/none", 404)
		r.want("/none", 404)
		golden.Match(r.T, "testdata/restart.log", r.journal())
	})
}

func TestNoRouteWaitsForAFrozenCluster(t *testing.T) {
	play(t, func(r *rig) {
		r.Do(func(c *sim.Cluster) { c.Freeze(1); c.Freeze(2); c.Freeze(3) })
		r.start()
		for _, cause := range []string{"starting", "timeout"} {
			began := time.Now()
			r.want("/healthz", 200)
			r.want("/metrics", 200, `rollcall_up{kafka_cluster="prod"} 0`, `rollcall_blind{cause="`+cause+`",kafka_cluster="prod"} 1`)
			r.want("/api/v1/check", 503, "cannot_tell")
			r.want("/", 200, r.status().Blind.Detail[:20])
			if took := time.Since(began); took > 0 {
				r.Errorf("the routes waited for %v", took)
			}
			time.Sleep(time.Minute)
		}
		r.Do(func(c *sim.Cluster) { c.Thaw(1); c.Thaw(2); c.Thaw(3) })
		time.Sleep(2 * time.Minute)
		r.want("/api/v1/check", 200)
		if log := r.journal(); strings.Count(log, "cannot see") != 1 || !strings.HasPrefix(log, "warn cannot see the cluster timeout\nwarn unknown no_data\ninfo watching the cluster\n") {
			r.Error(log)
		}
	})
}

func TestMissingEvidenceIsLoggedOnce(t *testing.T) {
	play(t, func(r *rig) {
		r.Deny(kmsg.DescribeConfigs)
		r.start()
		time.Sleep(5 * time.Minute)
		r.want("/api/v1/check?broker=1", 503, "DescribeConfigs")
		r.Deny()
		time.Sleep(5 * time.Minute)
		if log := r.journal(); !strings.HasSuffix(log, "healthy\nwarn evidence is missing for want of a permission topic_configs\ninfo evidence is available again topic_configs\n") {
			r.Error(log)
		}
	})
}

func TestCheckRouteNeverAnswersFromTheLastPoll(t *testing.T) {
	for name, fault := range map[string]func(*sim.Cluster){
		"stop":        func(c *sim.Cluster) { c.Stop(1) },
		"kill":        func(c *sim.Cluster) { c.Kill(1) },
		"freeze":      func(c *sim.Cluster) { c.Freeze(1) },
		"isolation":   func(c *sim.Cluster) { c.Isolate(1) },
		"lost quorum": (*sim.Cluster).LoseQuorum,
		"new topic":   func(c *sim.Cluster) { c.CreateTopic(sim.Topic{Name: "ledger", MinISR: 3}) },
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(r *rig) {
				r.options.Config.PollInterval = time.Minute
				r.start()
				r.after(70*time.Second+100*time.Millisecond, fault)
				r.want("/api/v1/check?broker=2", 409)
			})
		})
	}
}

func TestManyQuestionsCostNoMoreThanOne(t *testing.T) {
	play(t, func(r *rig) {
		r.start()
		time.Sleep(time.Minute + 100*time.Millisecond) // between two rounds
		// Each fresh connection, whose time is drawn by lot, asks for Metadata of its own.
		polls := func() int {
			synctest.Wait()
			return r.Stats().Requests[kmsg.Metadata] - r.Stats().Connections
		}
		before := polls()
		var askers sync.WaitGroup
		for range 50 {
			askers.Go(func() { r.want("/api/v1/check?broker=2", 200) })
		}
		askers.Wait()
		if n := polls() - before; n < 1 || n > 2 {
			r.Errorf("%d Metadata requests", n)
		}
	})
}

func TestBadQuestionsAreRefused(t *testing.T) {
	play(t, func(r *rig) {
		r.start()
		time.Sleep(time.Minute)
		for _, query := range []string{
			"broker=", "broker", "broker=two", "broker=-1", "broker=4294967298", "broker=1,2", "broker=1&broker=2", "broker=1&host=a",
			"host=", "brokr=2", "wait=5m", "allow_fragile=perhaps", "broker=1;x", "%zz",
		} {
			r.want("/api/v1/check?"+query, 400, `"error"`)
		}
		r.want("/api/v1/check?broker=0", 503, "cannot_tell")
	})
}

func TestItsOwnRestartKeepsTheDeadline(t *testing.T) {
	dir := t.TempDir()
	play(t, func(r *rig) {
		r.options.Config.StateDir = dir
		r.start()
		r.after(time.Minute, func(c *sim.Cluster) { c.Stop(2) })
		time.Sleep(time.Minute)
		before := r.status()
		r.stop()
		time.Sleep(20 * time.Second)
		r.start()
		time.Sleep(5 * time.Second)
		if after := r.status(); !after.Holds(detector.BrokerRestarting) || !after.Escalation.At.Equal(before.Escalation.At) {
			r.Errorf("before: %s\nafter: %s", before.Summary, after.Summary)
		}
	})
}

func TestMSKReachesTheEventAndTheMetrics(t *testing.T) {
	play(t, func(r *rig) {
		api := mskmock.New(mskmock.Cluster{})
		api.Begin("SECURITY_PATCHING")
		r.options.Sources = []monitor.Source{msk.NewWatcher(msk.NewAPI(mskmock.ARN, api.Config()), 0, zerolog.Nop())}
		r.start()
		r.after(time.Minute, func(c *sim.Cluster) { c.Stop(2) })
		time.Sleep(time.Minute)
		r.want("/metrics", 200, `rollcall_msk_up{kafka_cluster="prod"} 1`, `operation="SECURITY_PATCHING"`)
		r.want("/api/v1/events", 200, "SECURITY_PATCHING")

		api.Fail(http.StatusForbidden)
		time.Sleep(5 * time.Minute)
		r.want("/metrics", 200, `rollcall_msk_up{kafka_cluster="prod"} 0`, `verdict="maintenance"} 1`)
	})
}

func TestSlowClientIsCutOff(t *testing.T) {
	play(t, func(r *rig) {
		r.start()
		conn, err := r.Pipes.DialContext(r.Context(), "tcp", listen)
		if err != nil {
			r.Fatal(err)
		}
		defer conn.Close()
		began := time.Now()
		_, _ = io.WriteString(conn, "GET /metrics HTTP/1.1\r\nHost: rollcall\r\n")
		_ = conn.SetReadDeadline(began.Add(time.Minute))
		if _, err := io.ReadAll(conn); err != nil || time.Since(began) > 11*time.Second {
			r.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}

// A jam is a source that holds up the loop while it is open.
type jam chan struct{}

func (jam) Run(context.Context)          {}
func (j jam) Fill(*detector.Observation) { <-j }

func TestAStuckLoopIsNotHealthy(t *testing.T) {
	play(t, func(r *rig) {
		stuck := make(jam)
		r.options.Sources = []monitor.Source{stuck}
		r.start()
		time.Sleep(29 * time.Second)
		r.want("/healthz", 200)
		time.Sleep(2 * time.Second)
		r.want("/healthz", 503, "no round has ended for 31s")
		close(stuck)
		time.Sleep(time.Minute)
		r.want("/healthz", 200)
	})
}

func TestAYesDuringAnIncidentCarriesItsWarning(t *testing.T) {
	play(t, func(r *rig) {
		r.start()
		r.after(time.Minute, func(c *sim.Cluster) { c.Stop(2) })
		time.Sleep(time.Minute)
		if body := r.want("/api/v1/check?broker=2", 200); strings.Contains(body, "warnings") {
			r.Error(body)
		}
		time.Sleep(r.options.Config.RestartBudget)
		r.want("/api/v1/check?broker=2", 200, `"answer": "yes"`, `"warnings"`, "An incident is open.")
	})
}
