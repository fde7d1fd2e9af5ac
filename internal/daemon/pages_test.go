package daemon_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/config"
	"rollcall/internal/monitor"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/testtool"
	"rollcall/test/notify/receivertest"
)

// A pagingRig is a fleet whose clusters all have PagerDuty and a webhook.
type pagingRig struct {
	*fleetRig
	pagerDuty *receivertest.PagerDuty
	webhook   *receivertest.Receiver
}

// playPaging has the receivers listen outside the bubble, whose clock then waits for each request.
func playPaging(t *testing.T, story func(pagingRig)) {
	t.Helper()
	pagerDuty, webhook := receivertest.NewPagerDuty(), receivertest.Any()
	pagerDuty.Listen(t)
	webhook.Listen(t)
	playFleet(t, func(f *fleetRig) {
		f.environ["ROLLCALL_PAGERDUTY_URL"], f.environ["ROLLCALL_PAGERDUTY_KEY"] = pagerDuty.URL, receivertest.PagerDutyKey
		f.environ["ROLLCALL_WEBHOOK_URL"] = webhook.URL
		story(pagingRig{f, pagerDuty, webhook})
	})
}

func withAndWithoutState(t *testing.T, story func(pagingRig)) {
	t.Helper()
	for name, dir := range map[string]string{"memory": "", "disk": t.TempDir()} {
		t.Run(name, func(t *testing.T) {
			playPaging(t, func(f pagingRig) { f.environ["ROLLCALL_STATE_DIR"] = dir; story(f) })
		})
	}
}

func (f pagingRig) wantIncidents(want ...string) {
	f.Helper()
	if got := f.pagerDuty.States(); !slices.Equal(got, want) {
		f.Errorf("PagerDuty has %q, want %q", got, want)
	}
}

func (f pagingRig) wantWebhooks(phrase string, want int) {
	f.Helper()
	calls := slices.DeleteFunc(f.webhook.Accepted(), func(c receivertest.Call) bool { return !strings.Contains(c.Body, phrase) })
	if len(calls) != want {
		f.Errorf("%d webhooks have %s, want %d", len(calls), phrase, want)
	}
}

// overstay opens a page for cluster a, if its restart budget is short.
func (f pagingRig) overstay() {
	f.cluster("a").Do(func(c *sim.Cluster) { c.Stop(1) })
	time.Sleep(30 * time.Second)
}

func (f pagingRig) mend() {
	f.cluster("a").Do(func(c *sim.Cluster) { c.Start(1) })
	time.Sleep(90 * time.Second)
}

const short = ", restart_budget: 15s"

func TestAReloadKeepsAnOpenPageDue(t *testing.T) {
	withAndWithoutState(t, func(f pagingRig) {
		f.serve("a"+short, "b")
		f.overstay()
		f.cluster("a").Do(func(c *sim.Cluster) { c.Freeze(2); c.Freeze(3) }) // so that a first round is long
		for _, linger := range []string{"1m", "2m"} {
			f.write(f.file("a"+short+", linger: "+linger, "b"))
			f.hangups <- syscall.SIGHUP
			time.Sleep(100 * time.Millisecond)
			f.want("/api/v1/page", http.StatusServiceUnavailable)
			f.want("/clusters/a/api/v1/page", http.StatusServiceUnavailable)
		}
		f.cluster("a").Do(func(c *sim.Cluster) { c.Thaw(2); c.Thaw(3) })
		f.mend()
		f.wantIncidents("broker_overdue resolved")
		f.wantWebhooks("broker_overdue", 2)
	})
}

func TestAPageIsResolvedUnderAClustersNewName(t *testing.T) {
	withAndWithoutState(t, func(f pagingRig) {
		f.serve("a"+short, "b")
		f.overstay()
		f.reload("renamed@a", "b")
		f.wantIncidents("broker_overdue open")
		f.mend()
		f.wantIncidents("broker_overdue resolved")
	})
}

func TestARemovedClustersPageStaysUntilItIsBack(t *testing.T) {
	withAndWithoutState(t, func(f pagingRig) {
		f.serve("a"+short, "b")
		f.overstay()
		f.reload("b")
		f.mend()
		f.wantIncidents("broker_overdue open")
		f.reload("a", "b")
		time.Sleep(time.Minute)
		f.wantIncidents("broker_overdue resolved")
		if f.stop(); !strings.Contains(f.log.String(), `["KafkaIncident on a: broker_overdue"]`) {
			f.Error("the log does not say what was left open")
		}
	})
}

func TestAPageOutlastsItsReceiversMissingFile(t *testing.T) {
	withAndWithoutState(t, func(f pagingRig) {
		f.serve("a"+short, "b")
		f.overstay()
		f.reload("a, pagerduty_key_file: key", "b")
		f.mend()
		testtool.Must(f, os.WriteFile(filepath.Join(filepath.Dir(f.path), "key"), []byte(receivertest.PagerDutyKey), 0o600))
		time.Sleep(time.Minute)
		f.wantIncidents("broker_overdue resolved")
	})
}

func TestAReloadSaysNothingTwiceThoughNothingCanBeSaved(t *testing.T) {
	playPaging(t, func(f pagingRig) {
		f.environ["ROLLCALL_STATE_DIR"] = filepath.Join(f.path, "under-a-file")
		f.serve("a"+short, "b")
		f.overstay()
		f.reload("a"+short+", linger: 1m", "b")
		f.wantWebhooks("broker_overdue", 1)
	})
}

func TestDeclaredMaintenanceClosesAPageAndItsEndReopensIt(t *testing.T) {
	playPaging(t, func(f pagingRig) {
		f.environ["ROLLCALL_ADMIN_TOKEN"] = "a-token-for-the-test"
		f.serve("a"+short, "b")
		f.overstay()
		request, _ := http.NewRequest(http.MethodPost, "http://"+listen+"/clusters/a/api/v1/maintenance", strings.NewReader(`{"brokers": [1], "for_seconds": 60}`))
		request.Header = http.Header{"Authorization": {"Bearer a-token-for-the-test"}, "Content-Type": {"application/json"}}
		response, err := f.client.Do(request)
		testtool.Must(f, err)
		response.Body.Close()
		time.Sleep(20 * time.Second)
		f.wantIncidents("broker_overdue resolved")
		time.Sleep(time.Minute)
		f.wantIncidents("broker_overdue open", "broker_overdue resolved")
	})
}

// A snag holds up each round that meets it, until the test ends.
type snag struct {
	set     atomic.Bool
	release chan struct{}
}

func (s *snag) Run(context.Context) {}

func (s *snag) Fill(*detector.Observation) {
	if s.set.Load() {
		<-s.release
	}
}

func TestAStuckClusterPagesOnlyIfItStaysSo(t *testing.T) {
	playPaging(t, func(f pagingRig) {
		s := &snag{release: make(chan struct{})}
		defer close(s.release)
		f.tamper = func(o *monitor.Options) { o.Sources = []monitor.Source{s} }
		f.serve("a")
		stick := func(length time.Duration) {
			s.set.Store(true)
			time.Sleep(length)
			s.set.Store(false)
		}
		stick(5 * time.Second)
		time.Sleep(3 * time.Minute)
		f.wantIncidents()
		stick(135 * time.Second)
		f.wantIncidents("RollcallBlind open")
		s.set.Store(true)
		for range 100 {
			time.Sleep(time.Second)
			f.want("/api/v1/page", http.StatusServiceUnavailable, "RollcallBlind")
		}
		s.set.Store(false)
		time.Sleep(2 * time.Minute)
		f.wantIncidents("RollcallBlind resolved")
	})
}

func TestAClusterThatHangsInOpeningPagesAndCanBeMended(t *testing.T) {
	withAndWithoutState(t, func(f pagingRig) {
		release := make(chan struct{})
		f.tamper = func(o *monitor.Options) {
			if o.Config.Linger == time.Minute {
				<-release
			}
		}
		f.serve("a, linger: 1m", "b")
		time.Sleep(4 * time.Minute)
		f.wantIncidents("RollcallBlind open")
		f.want("/api/v1/clusters", http.StatusOK, "has not been read in 30s")
		f.reload("a", "b")
		time.Sleep(time.Minute)
		close(release)
		time.Sleep(time.Minute)
		f.wantIncidents("RollcallBlind resolved")
		f.wantWebhooks("state_locked", 0)
	})
}

func TestARefusedFileIsOneTicket(t *testing.T) {
	playPaging(t, func(f pagingRig) {
		f.serve("a", "b")
		f.reload("a", "b, linger: 5")
		time.Sleep(time.Minute)
		f.wantWebhooks("line 3: linger", 1)
		f.want("/metrics", http.StatusOK, `kafka_cluster="a",problem="clusters_file_refused"} 1`)
		f.reload("a", "b")
		time.Sleep(70 * time.Second)
		f.wantWebhooks(`"resolved"`, 1)
		f.wantIncidents()
	})
}

func TestFailingDiscoveryPagesOnlyWhileNothingIsWatched(t *testing.T) {
	playPaging(t, func(f pagingRig) {
		f.environ["ROLLCALL_STATE_DIR"] = f.TempDir()
		elsewhere, err := config.ParseFile("", []byte(f.file("found")), f.environ)
		testtool.Must(f, err)
		var answers atomic.Bool
		f.discover = func(context.Context, *config.File) ([]config.Cluster, error) {
			if answers.Load() {
				return elsewhere.Clusters, errors.New("us-east-1: denied")
			}
			return nil, errors.New("eu-west-1: denied")
		}
		f.write("discover: {region: [eu-west-1, us-east-1]}")
		f.serveFile()
		time.Sleep(100 * time.Second)
		f.want("/api/v1/page", http.StatusOK)
		time.Sleep(30 * time.Second)
		f.want("/api/v1/page", http.StatusServiceUnavailable, "RollcallBlind", "eu-west-1: denied")
		f.wantIncidents("RollcallBlind open")

		f.stop()
		answers.Store(true)
		f.serveFile()
		time.Sleep(100 * time.Second)
		f.wantIncidents("RollcallBlind resolved")
		f.wantWebhooks("discovery_failing", 0)
		time.Sleep(time.Minute)
		f.wantWebhooks("us-east-1: denied", 1)
	})
}
