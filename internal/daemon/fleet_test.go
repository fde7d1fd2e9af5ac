package daemon_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/config"
	"rollcall/internal/daemon"
	"rollcall/internal/monitor"
	"rollcall/internal/monitor/transition"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/monitortest"
	"rollcall/internal/testkit/testtool"
)

// A fleetRig is a daemon with a clusters file. The rig's own cluster is named prod.
type fleetRig struct {
	*rig
	kafka   map[string]*sim.Server
	path    string
	environ map[string]string
	hangups chan os.Signal
	// tamper may add a fault to a cluster.
	tamper   func(*monitor.Options)
	discover func(context.Context, *config.File) ([]config.Cluster, error)
}

func playFleet(t *testing.T, story func(*fleetRig)) {
	t.Helper()
	t.Parallel()
	play(t, func(r *rig) {
		f := &fleetRig{
			rig: r, kafka: map[string]*sim.Server{"prod": r.Server}, path: filepath.Join(r.TempDir(), "clusters.yml"),
			environ: map[string]string{}, hangups: make(chan os.Signal), tamper: func(*monitor.Options) {},
		}
		story(f)
	})
}

// file has an entry for each "NAME" or "NAME, key: value". NAME@OTHER has the brokers of OTHER.
func (f *fleetRig) file(entries ...string) string {
	text := "clusters:\n"
	for _, entry := range entries {
		names, more, _ := strings.Cut(entry, ",")
		name, _, _ := strings.Cut(names, "@")
		text += fmt.Sprintf("- {name: %s, brokers: '%s',%s}\n", name, strings.Join(f.cluster(names[strings.Index(names, "@")+1:]).Addrs(), ","), more)
	}
	return text
}

func (f *fleetRig) cluster(name string) *sim.Server {
	if f.kafka[name] == nil {
		spec := monitortest.Sound()
		spec.ClusterID = name
		server, err := sim.Serve(sim.New(spec), sim.Options{Pipes: f.Pipes})
		testtool.Must(f, err)
		f.Cleanup(func() { _ = server.Close() })
		f.kafka[name] = server
	}
	return f.kafka[name]
}

func (f *fleetRig) write(content string) {
	testtool.Must(f, os.WriteFile(f.path, []byte(content), 0o600))
}

func (f *fleetRig) reload(entries ...string) {
	f.write(f.file(entries...))
	f.hangups <- syscall.SIGHUP
	time.Sleep(2 * time.Second)
}

func (f *fleetRig) serve(entries ...string) {
	f.write(f.file(entries...))
	f.serveFile()
}

func (f *fleetRig) serveFile() {
	cfg, err := config.Load(f.environ)
	testtool.Must(f, err)
	file, err := daemon.OpenClustersFile(f.path, f.environ)
	testtool.Must(f, err)
	listener, _ := f.Pipes.Listen(listen)
	ctx, cancel := context.WithCancel(f.Context())
	ended := make(chan error)
	go func() {
		ended <- daemon.Serve(ctx, listener, daemon.Options{
			Config: cfg, File: file, Hangups: f.hangups, Logger: f.options.Logger, Discover: f.discover,
			Equip: func(o monitor.Options, _ config.Cluster) monitor.Options {
				o.Dialer = f.Dialer()
				f.tamper(&o)
				return o
			},
		})
	}()
	f.stop = sync.OnceFunc(func() { cancel(); testtool.Must(f, <-ended) })
	f.Cleanup(f.stop)
	time.Sleep(3 * time.Second)
}

// wantFleet takes each cluster as NAME:VERDICT, or with its gravest reason or its cause of blindness.
func (f *fleetRig) wantFleet(want string) {
	f.Helper()
	var body daemon.Clusters
	testtool.Must(f, json.Unmarshal([]byte(f.want("/api/v1/clusters", http.StatusOK)), &body))
	var got []string
	for _, c := range body.Clusters {
		state := string(c.Verdict)
		if c.Blind != nil {
			state = string(c.Blind.Cause)
		} else if len(c.Reasons) > 0 {
			state = string(c.Reasons[0].Reason)
		}
		got = append(got, c.KafkaCluster+":"+state)
	}
	if strings.Join(got, " ") != want {
		f.Errorf("got  %s\nwant %s", strings.Join(got, " "), want)
	}
}

// restartBroker leaves an event in the cluster's history.
func (f *fleetRig) restartBroker(name string) {
	f.cluster(name).Do(func(c *sim.Cluster) { c.Stop(1) })
	time.Sleep(12 * time.Second)
}

func (f *fleetRig) wantEvents(name string, want int) {
	f.Helper()
	var body struct{ Events []detector.Event }
	testtool.Must(f, json.Unmarshal([]byte(f.want("/clusters/"+name+"/api/v1/events", http.StatusOK)), &body))
	if len(body.Events) != want {
		f.Errorf("%s has %d events, want %d", name, len(body.Events), want)
	}
}

func everyBroker(act func(*sim.Cluster, int32)) func(*sim.Cluster) {
	return func(c *sim.Cluster) {
		for _, id := range c.Brokers() {
			act(c, id)
		}
	}
}

func TestAFleetsRoutes(t *testing.T) {
	playFleet(t, func(f *fleetRig) {
		f.serve("a, labels: {team: <b>}", "b", "c")
		f.want("/api/v1/page", http.StatusOK)
		f.cluster("b").Do(func(c *sim.Cluster) { c.Stop(1) })
		f.cluster("c").Do(func(c *sim.Cluster) { c.Stop(1); c.Stop(2) })
		time.Sleep(25 * time.Second)

		f.wantFleet("c:under_min_isr b:broker_restarting a:healthy")
		f.want("/api/v1/page", http.StatusServiceUnavailable, `"kafka_cluster": "c"`, "KafkaIncident")
		f.want("/clusters/b/api/v1/page", http.StatusOK)
		f.want("/clusters/b/api/v1/check?broker=2", http.StatusConflict)
		f.want("/clusters/b", http.StatusOK, `<bdi id="cluster">b</bdi>`)
		f.want("/clusters/b/assets/page.css", http.StatusOK)
		f.want("/clusters/d/api/v1/check", http.StatusNotFound, "no cluster")
		f.want("/api/v1/check", http.StatusNotFound, "/clusters/NAME/api/v1/check")
		f.want("/healthz", http.StatusOK)
		f.want("/assets/fleet.css", http.StatusOK)
		page := f.want("/", http.StatusOK, "A page is due for 1 cluster.", "1 in an incident, 1 in maintenance, 1 healthy.", "team=&lt;b&gt;")
		if at := func(name string) int { return strings.Index(page, `href="./clusters/`+name+`/"`) }; !slices.IsSorted([]int{0, at("c"), at("b"), at("a")}) {
			f.Errorf("the worst is not first:\n%s", page)
		}

		scrape := f.want("/metrics", http.StatusOK, "\ngo_goroutines ", `rollcall_up{kafka_cluster="a",team="<b>"} 1`,
			`rollcall_suppress{kafka_cluster="b"} 1`, `rollcall_suppress{kafka_cluster="c"} 0`, "\nrollcall_config_last_reload_successful 1")
		if problems, err := promlint.New(strings.NewReader(scrape)).Lint(); err != nil || len(problems) > 0 {
			f.Errorf("promlint: %v, %v", problems, err)
		}
		if own := f.want("/clusters/b/metrics?name[]=rollcall_up", http.StatusOK); strings.Count(own, "\nrollcall_") != 1 {
			f.Errorf("one cluster's one metric:\n%s", own)
		}
		f.stop()
		for line := range strings.Lines(f.log.String()) {
			if !strings.Contains(line, `"kafka_cluster"`) && !strings.Contains(line, "clusters file") {
				f.Errorf("no cluster is named in %s", line)
			}
		}
	})
}

func TestOneClusterHasTheRootAndItsName(t *testing.T) {
	playFleet(t, func(f *fleetRig) {
		f.options.Config.ClusterName = "prod/eu 1"
		f.start()
		f.want("/clusters/prod%2Feu%201/api/v1/status", http.StatusOK, `"prod/eu 1"`)
		f.want("/clusters/", http.StatusOK, `href="../clusters/prod%2Feu%201/"`)
		f.stop()

		f.serve("prod")
		f.want("/api/v1/check?broker=1", http.StatusOK)
		f.want("/", http.StatusOK, `<bdi id="cluster">prod</bdi>`)
		f.want("/metrics", http.StatusOK, `go_goroutines{kafka_cluster="prod"}`)
	})
}

func TestTheFleetPageDoesNotReassureWhileNoBrokerAnswers(t *testing.T) {
	playFleet(t, func(f *fleetRig) {
		f.serve("a", "b")
		f.want("/", http.StatusOK, "2 healthy.", "3 of 3")
		f.cluster("b").Do(everyBroker((*sim.Cluster).Kill))
		time.Sleep(5 * time.Second)
		page := f.want("/", http.StatusOK, "1 unknown, 1 healthy.", "No broker answers", "0 of 3", `"Pager">At `)
		if strings.Index(page, "cluster-b") > strings.Index(page, "cluster-a") {
			f.Errorf("the worst is not first:\n%s", page)
		}
		time.Sleep(30 * time.Second)
		f.want("/", http.StatusOK, "<code>unreachable</code>", "refused")
	})
}

func TestAHungClusterDelaysNoOtherAndPages(t *testing.T) {
	playFleet(t, func(f *fleetRig) {
		f.cluster("hung").Do(everyBroker((*sim.Cluster).Freeze))
		f.serve("hung", "prod")
		f.wantFleet("hung:starting prod:healthy")
		time.Sleep(3 * time.Minute)
		f.wantFleet("hung:timeout prod:healthy")
		f.want("/api/v1/page", http.StatusServiceUnavailable, "RollcallBlind")
		f.want("/metrics", http.StatusOK, `rollcall_polls_total{kafka_cluster="prod"} 18`)
	})
}

// A fault is a source, a dialer and a consumer, any of which goes wrong while it is armed.
type fault struct {
	where string
	armed atomic.Bool
	next  collector.Dialer
}

func (f *fault) at(where string) {
	if f.where == where && f.armed.Load() {
		panic("a fault in " + where)
	}
}

func (f *fault) Fill(*detector.Observation) { f.at("a round") }

func (f *fault) Run(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(time.Second) {
		f.at("a source")
	}
}

func (f *fault) Dial(ctx context.Context, address string) (net.Conn, time.Time, error) {
	f.at("the dialer")
	return f.next.Dial(ctx, address)
}

func TestAPanicBlindsOneClusterUntilItPasses(t *testing.T) {
	for _, where := range []string{"a round", "a source", "the dialer", "a consumer", "opening"} {
		t.Run(where, func(t *testing.T) {
			playFleet(t, func(f *fleetRig) {
				fault := &fault{where: where, next: f.Dialer()}
				fault.armed.Store(true)
				f.tamper = func(o *monitor.Options) {
					if o.Config.ClusterName == "bad" {
						fault.at("opening")
						o.Dialer, o.Sources = fault, []monitor.Source{fault}
						o.Consumers = []monitor.Consumer{func(transition.Transition) { fault.at("a consumer") }}
					}
				}
				f.serve("bad", "prod")
				time.Sleep(135 * time.Second)
				f.wantFleet("bad:panic prod:healthy")
				f.want("/clusters/bad/", http.StatusOK, "a fault in "+where)
				f.want("/api/v1/page", http.StatusServiceUnavailable, "RollcallBlind")
				f.want("/metrics", http.StatusOK, `rollcall_blind{cause="panic",kafka_cluster="bad"} 1`, `rollcall_polls_total{kafka_cluster="prod"} 13`)
				f.want("/healthz", http.StatusOK)

				fault.armed.Store(false)
				time.Sleep(165 * time.Second)
				f.wantFleet("bad:healthy prod:healthy")
				f.stop()
				time.Sleep(time.Second)
				if n := strings.Count(f.log.String(), `"panicked"`); n < 3 || n > 6 || !strings.Contains(f.log.String(), "fleet_test.go") {
					f.Errorf("%d panics, want a few, with their stacks", n)
				}
			})
		})
	}
}

type stall struct{ release chan struct{} }

func (s stall) Run(context.Context)        {}
func (s stall) Fill(*detector.Observation) { <-s.release }

func TestAStuckClusterIsRestartedAlone(t *testing.T) {
	playFleet(t, func(f *fleetRig) {
		s, once := stall{make(chan struct{})}, sync.Once{}
		defer close(s.release)
		f.tamper = func(o *monitor.Options) {
			if o.Config.ClusterName == "stuck" {
				once.Do(func() { o.Sources = []monitor.Source{s} })
			}
		}
		f.serve("stuck", "prod")
		time.Sleep(35 * time.Second)
		f.want("/clusters/stuck/healthz", http.StatusServiceUnavailable)
		f.want("/healthz", http.StatusOK)
		time.Sleep(45 * time.Second)
		f.wantFleet("prod:healthy stuck:healthy")
	})
}

func TestAClusterThatLacksAFileIsBlindUntilItIsThere(t *testing.T) {
	playFleet(t, func(f *fleetRig) {
		f.serve("lacking, heartbeat_url_file: url, heartbeat_interval: 1h", "prod")
		f.wantFleet("lacking:settings prod:healthy")
		f.want("/clusters/lacking/", http.StatusOK, "heartbeat_url_file")
		f.reload("lacking", "prod")
		f.wantFleet("lacking:healthy prod:healthy")
	})
}

func TestAReloadTouchesOnlyWhatChanged(t *testing.T) {
	for _, dir := range []string{"", t.TempDir()} {
		t.Run(fmt.Sprint("state ", dir != ""), func(t *testing.T) {
			playFleet(t, func(f *fleetRig) {
				f.environ["ROLLCALL_STATE_DIR"] = dir
				var keptOpened atomic.Int32
				f.tamper = func(o *monitor.Options) {
					if o.Config.ClusterName == "kept" {
						keptOpened.Add(1)
					}
				}
				f.serve("altered", "kept", "removed")
				f.restartBroker("altered")

				gone := fmt.Sprint(`rollcall_config_cluster_removed_timestamp_seconds{removed="removed"} `, float64(time.Now().Unix()))
				f.write(f.file("added", "altered, restart_budget: 1m", "kept"))
				f.hangups <- syscall.SIGHUP
				for range 20 {
					f.want("/metrics", http.StatusOK, `rollcall_suppress{kafka_cluster="altered"} 1`)
					time.Sleep(100 * time.Millisecond)
				}
				f.wantFleet("altered:broker_restarting added:healthy kept:healthy")
				f.wantEvents("altered", 1)
				if n := keptOpened.Load(); n != 1 {
					f.Errorf("kept was opened %d times", n)
				}
				if open := f.cluster("removed").Stats().Open; open > 0 {
					f.Errorf("removed still has %d connections", open)
				}
				time.Sleep(52 * time.Second) // a minute from the stop, and less from the reload
				f.wantFleet("altered:broker_overdue added:healthy kept:healthy")

				f.hangups <- syscall.SIGHUP
				time.Sleep(4 * time.Minute)
				f.want("/metrics", http.StatusOK, gone)
				if time.Sleep(time.Minute); strings.Contains(f.want("/metrics", http.StatusOK), `"removed"`) {
					f.Error("the removed cluster is still in the metrics")
				}
			})
		})
	}
}

func TestAFileThatIsBadOrHalfWrittenRemovesNothing(t *testing.T) {
	playFleet(t, func(f *fleetRig) {
		const both = "a:healthy b:healthy"
		f.serve("a", "b")
		whole := f.file("a") + "- name: b\n  brokers: " + f.cluster("b").Addr(1) + "\n"
		for _, bad := range [][2]string{
			{"", "the file lists none"}, {whole + "  linger: 5", "line 5: linger"}, {whole[:len(whole)-2], "ends within this line"},
		} {
			f.write(whole)
			time.Sleep(3 * time.Second)
			f.want("/metrics", http.StatusOK, "rollcall_config_last_reload_successful 1")
			f.write(bad[0])
			time.Sleep(8 * time.Second)
			f.wantFleet(both)
			f.want("/metrics", http.StatusOK, "rollcall_config_last_reload_successful 0")
			f.want("/", http.StatusOK, "The clusters file is refused", bad[1])
		}

		f.write(f.file("a"))
		time.Sleep(4 * time.Second)
		f.write(whole)
		f.wantFleet(both)
		time.Sleep(3 * time.Second)
		f.write(f.file("a"))
		time.Sleep(7 * time.Second)
		f.wantFleet("a:healthy")

		f.write("clusters: oops")
		time.Sleep(3 * time.Second)
		f.want("/", http.StatusOK, `<bdi id="cluster">a</bdi>`, "line 1: clusters: takes a list")
	})
}

func TestKubernetesSwapsASymlink(t *testing.T) {
	playFleet(t, func(f *fleetRig) {
		dir := filepath.Dir(f.path)
		project := func(version, content string) {
			testtool.Must(f, os.Mkdir(filepath.Join(dir, version), 0o700))
			testtool.Must(f, os.WriteFile(filepath.Join(dir, version, "clusters.yml"), []byte(content), 0o600))
			testtool.Must(f, os.Symlink(version, filepath.Join(dir, "..data_tmp")))
			testtool.Must(f, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
		}
		project("..1", "")
		testtool.Must(f, os.Symlink("..data/clusters.yml", f.path))
		f.serve("a", "b")
		project("..2", f.file("b", "c"))
		time.Sleep(4 * time.Second)
		f.wantFleet("b:healthy c:healthy")
	})
}

func TestDiscoveredClustersComeAndGo(t *testing.T) {
	playFleet(t, func(f *fleetRig) {
		elsewhere, err := config.ParseFile("", []byte(f.file("found", "prod@found")), nil)
		testtool.Must(f, err)
		began := time.Now()
		f.discover = func(_ context.Context, file *config.File) ([]config.Cluster, error) {
			switch age := time.Since(began); {
			case len(file.Searches) == 0 || age > 2*time.Minute:
				return nil, nil
			case age > time.Minute:
				return elsewhere.Clusters, errors.New("throttled")
			}
			return elsewhere.Clusters, nil
		}
		wantProblem := func(text string) {
			f.Helper()
			for _, path := range []string{"/", "/api/v1/clusters"} {
				if !strings.Contains(f.want(path, http.StatusOK), text) {
					f.Errorf("%s does not say %q", path, text)
				}
			}
			if !strings.Contains(f.want("/metrics", http.StatusOK), "\nrollcall_config_discovery_successful 0") {
				f.Error("the metrics do not show it")
			}
		}
		rewrite := func(content string) {
			f.write(content + "discover: {region: eu-west-1}\n")
			f.hangups <- syscall.SIGHUP
			time.Sleep(3 * time.Second)
		}
		f.serve("prod")
		rewrite(f.file("prod"))
		f.wantFleet("found:healthy prod:healthy")
		time.Sleep(time.Minute)
		f.wantFleet("found:healthy prod:healthy")
		wantProblem("throttled")
		time.Sleep(time.Minute)
		f.wantFleet("prod:healthy")

		rewrite("")
		f.wantFleet("")
		wantProblem("no cluster matches")
		f.want("/healthz", http.StatusOK)
	})
}

func TestAClusterThatWasRemovedBetweenTwoProcessesIsNotMissed(t *testing.T) {
	playFleet(t, func(f *fleetRig) {
		wantRemoved := func(want ...string) {
			f.Helper()
			var got []string
			for _, match := range regexp.MustCompile(`removed="(.*)"`).FindAllStringSubmatch(f.want("/metrics", http.StatusOK), -1) {
				got = append(got, match[1])
			}
			if !slices.Equal(got, want) {
				f.Errorf("%q are removed, want %q", got, want)
			}
		}
		f.environ["ROLLCALL_STATE_DIR"] = f.TempDir()
		f.serve("a", "b", "c")
		f.stop()
		f.serve("a", "c")
		wantRemoved("b")
		f.stop()

		// While the search fails, c may be one that it would find.
		var searches atomic.Bool
		f.discover = func(context.Context, *config.File) ([]config.Cluster, error) {
			if !searches.Load() {
				return nil, errors.New("throttled")
			}
			return nil, nil
		}
		f.write(f.file("a") + "discover: {region: eu-west-1}\n")
		for range 2 {
			f.stop()
			f.serveFile()
			wantRemoved()
		}
		searches.Store(true)
		time.Sleep(10 * time.Second)
		wantRemoved("c")
		f.reload("a", "c")
		wantRemoved()
	})
}

// alone leaves the state of a daemon without a file, in the middle of a restart.
func (f *fleetRig) alone(released bool) (dir string) {
	dir = f.TempDir()
	f.environ["ROLLCALL_STATE_DIR"], f.options.Config.StateDir = dir, dir
	f.start()
	time.Sleep(3 * time.Second)
	f.restartBroker("prod")
	f.stop()
	if released {
		testtool.Must(f, os.Remove(filepath.Join(dir, "cluster-name")))
	}
	return dir
}

func TestHistoryFollowsAClusterIntoAFleet(t *testing.T) {
	playFleet(t, func(f *fleetRig) {
		dir := f.alone(false)
		f.serve("prod")
		f.wantFleet("prod:broker_restarting")
		if _, err := os.Stat(filepath.Join(dir, "clusters")); err == nil {
			f.Error("a file of one cluster has changed the directory's layout")
		}
		f.reload("second", "twin@prod", "prod")
		f.restartBroker("second")
		f.stop()

		f.serve("second", "twin@prod", "prod")
		f.wantFleet("twin:departure_unseen prod:broker_restarting second:broker_restarting")
		f.stop()
		f.serve("second")
		f.wantFleet("second:broker_restarting")
		f.stop()
		f.options.Config.ClusterName, f.options.Config.Brokers = "second", f.cluster("second").Addrs()
		f.start()
		time.Sleep(2 * time.Second)
		f.wantFleet("second:broker_restarting")
		f.stop()
		f.serve("third")
		f.wantEvents("third", 0)
		f.reload("third", "renamed@prod")
		f.wantEvents("renamed", 1)
	})
}

func TestTheStateOfAnEarlierReleaseGoesToTheClusterWithItsID(t *testing.T) {
	playFleet(t, func(f *fleetRig) {
		f.alone(true)
		f.serve("other")
		f.wantEvents("other", 0)
		f.reload("other", "orders@prod")
		f.wantFleet("orders:broker_restarting other:healthy")
	})
}

func TestStateIsNotTakenByAClusterThatWasBlindAtFirst(t *testing.T) {
	playFleet(t, func(f *fleetRig) {
		f.alone(true)
		for _, name := range []string{"other", "prod"} {
			f.cluster(name).Do(everyBroker((*sim.Cluster).CutPath))
		}
		f.serve("other")
		time.Sleep(10 * time.Second)
		f.cluster("other").Do(everyBroker((*sim.Cluster).RestorePath))
		time.Sleep(20 * time.Second)
		f.reload("other", "prod")
		time.Sleep(10 * time.Second)
		f.cluster("prod").Do(everyBroker((*sim.Cluster).RestorePath))
		time.Sleep(20 * time.Second)
		f.want("/clusters/prod/api/v1/events", http.StatusOK, `"lead_reason":"broker_restarting"`)
		f.wantEvents("other", 0)
	})
}
