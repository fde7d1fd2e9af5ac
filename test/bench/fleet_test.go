//go:build bench

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

const (
	fleetBrokers    = 6
	fleetPartitions = 2_000
	// tenth is how many clusters roll, how many hang, and how many have each timed fault.
	tenth = 10
	// A rolled broker is started again after downFor, and the next one stopped upFor later.
	downFor, upFor = 5 * time.Second, 10 * time.Second
	// lookEvery is how often a verdict is looked for, and so how closely it is timed.
	lookEvery = 50 * time.Millisecond
)

func (r *results) fleet(t *testing.T) {
	l := newLoad(t, 10*tenth, fleetBrokers, fleetPartitions)
	few := l
	few.servers, few.name = l.servers[:tenth], fmt.Sprintf("%d x %d x %d", tenth, l.brokers, l.partitions)
	s := startFleet(t, few)
	r.healthy(t, few, s)
	s.stop(t)

	kminions, compared := r.measurePeers(t, l)
	s = startFleet(t, l)
	healthy := r.healthy(t, l, s)
	r.target("100 clusters: MB", healthy.megabytes(), 150)
	if compared {
		r.target("100 clusters: CPU, of 100 kminions'", healthy.cpuOver(kminions), 1)
	}
	calm := timeVerdicts(t, l, s, 0)

	var rolls sync.WaitGroup
	done := make(chan struct{})
	defer rolls.Wait()
	defer close(done)
	for i := range tenth {
		rolls.Go(func() { roll(l.servers[2*tenth+i], done) })
		l.servers[3*tenth+i].Do(func(c *sim.Cluster) {
			for _, id := range c.Brokers() {
				c.Freeze(id)
			}
		})
	}
	s.scrapeFor(t, warmUp, interval)
	r.measure(t, l, s, "10 rolling, 10 hung", *window)
	s.shows(t, "rollcall_suppress{", 1, tenth)
	s.shows(t, "rollcall_up{", 0, tenth)
	troubled := timeVerdicts(t, l, s, tenth)
	r.target("10 rolling, 10 hung: MB", float64(s.peakResident(t))/1e6, 200)
	r.target(fmt.Sprintf("10 rolling, 10 hung: seconds to another's verdict (%.2f without)", calm.Seconds()), troubled.Seconds(), (calm + lookEvery).Seconds())
}

func startFleet(t *testing.T, l load) *subject {
	file, listen := filepath.Join(t.TempDir(), "clusters.yaml"), testtool.Addr(t)
	text := []byte("clusters:\n")
	for i, server := range l.servers {
		text = fmt.Appendf(text, "  - name: %s\n    brokers: %s\n", clusterName(i), server.Addr(2))
	}
	testtool.Must(t, os.WriteFile(file, text, 0o600))
	cmd := exec.Command(rollcalltest.Binary(t))
	cmd.Env = []string{"ROLLCALL_CLUSTERS_FILE=" + file, "ROLLCALL_LISTEN=" + listen}
	s := newSubject(t, cmd.Path)
	s.start(t, cmd, listen)
	s.scrapeFor(t, warmUp, interval)
	return s
}

func roll(server *sim.Server, done <-chan struct{}) {
	for id := int32(1); ; id = id%fleetBrokers + 1 {
		server.Do(func(c *sim.Cluster) { c.Stop(id) })
		time.Sleep(downFor)
		server.Do(func(c *sim.Cluster) { c.Start(id) })
		select {
		case <-done:
			return
		case <-time.After(upFor):
		}
	}
}

// timeVerdicts kills two brokers in each of ten clusters, and returns the mean time to the verdict
// of incident. Each fault comes halfway between two of its cluster's rounds, so that chance plays no part.
func timeVerdicts(t *testing.T, l load, s *subject, first int) time.Duration {
	waits := make([]time.Duration, tenth)
	var faults sync.WaitGroup
	for i := range tenth {
		faults.Go(func() {
			server, url := l.servers[first+i], s.urls[0]+"/clusters/"+clusterName(first+i)+"/api/v1/status"
			awaitRequest(server)
			time.Sleep(time.Second / 2)
			server.Do(func(c *sim.Cluster) { c.Kill(1); c.Kill(2) })
			began := time.Now()
			for verdictAt(t, url) != detector.Incident && !t.Failed() {
				if time.Sleep(lookEvery); time.Since(began) > time.Minute {
					t.Errorf("%s shows no incident", url)
				}
			}
			waits[i] = time.Since(began)
			server.Do(func(c *sim.Cluster) { c.Start(1); c.Start(2) })
		})
	}
	faults.Wait()
	t.Log("verdicts after", slices.Sorted(slices.Values(waits)))
	var sum time.Duration
	for _, wait := range waits {
		sum += wait
	}
	return sum / tenth
}

func awaitRequest(server *sim.Server) {
	asked, tell := context.WithCancel(context.Background())
	server.Intercept(func(sim.Call) sim.Reply { tell(); return sim.Reply{} })
	<-asked.Done()
	server.Intercept(nil)
}

func verdictAt(t *testing.T, url string) detector.Verdict {
	var status struct{ Verdict detector.Verdict }
	resp, err := http.Get(url)
	if err == nil {
		defer resp.Body.Close()
		err = json.NewDecoder(resp.Body).Decode(&status)
	}
	if err != nil {
		t.Error(err)
	}
	return status.Verdict
}
