//go:build bench

// Package bench measures what rollcall costs to run, and what it costs a broker.
// It fails only if a measurement is not of what it says: a target is printed as met or missed.
package bench

import (
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/testtool"
)

const (
	// interval is rollcall's default poll interval, and the time between scrapes.
	interval = 5 * time.Second
	warmUp   = 2 * interval
	groups   = 100
)

var (
	window    = flag.Duration("window", 30*time.Second, "how long each measurement lasts")
	keepState = flag.Bool("state", false, "give rollcall a state directory")
	peers     []string
)

func TestMain(m *testing.M) {
	flag.Func("peer", "the path of another exporter to measure", func(path string) error {
		peers = append(peers, path)
		_, err := exec.LookPath(path)
		return err
	})
	m.Run()
}

func TestCost(t *testing.T) {
	var r results
	t.Run("fleet", r.fleet)
	t.Run("brokers", r.brokers)
	t.Run("partitions", r.partitions)
	r.print(os.Stdout)
}

// results are the measurements, and what they mean for the targets.
type results struct {
	costs   []cost
	targets []string
}

// A cost is one measurement. Its CPU and requests are for one interval.
type cost struct {
	load, subject, state string
	cpu                  time.Duration
	peak                 uint64
	scrapes              []time.Duration
	requests, series     int
}

func (c cost) megabytes() float64 { return float64(c.peak) / 1e6 }

func (c cost) cpuOver(other cost) float64 { return float64(c.cpu) / float64(other.cpu) }

// A load is simulated clusters that are all alike.
type load struct {
	servers []*sim.Server
	name    string
	// brokers and partitions are those of one cluster.
	brokers, partitions int
}

// newLoad gives each cluster something for every kind of evidence: an offsets topic, groups, and a topic without replication.
func newLoad(t *testing.T, clusters, brokers, partitions int) load {
	l := load{name: fmt.Sprintf("%d x %d x %d", clusters, brokers, partitions), brokers: brokers, partitions: partitions}
	for i := range clusters {
		topics := sim.Topics(partitions)
		topics[0].Name, topics[1].Replicas = sim.OffsetsTopic, 1
		cluster := sim.New(sim.Spec{ClusterID: clusterName(i), Brokers: brokers, Topics: topics})
		for g := range groups {
			cluster.SetGroup(fmt.Sprint("group-", g), "Stable")
		}
		server, err := sim.Serve(cluster, sim.Options{})
		testtool.Must(t, err)
		t.Cleanup(func() { testtool.Must(t, server.Close()) })
		l.servers = append(l.servers, server)
	}
	return l
}

func clusterName(i int) string { return fmt.Sprintf("cluster-%03d", i) }

func (l load) requests() (total int) {
	for _, server := range l.servers {
		for _, n := range server.Stats().Requests {
			total += n
		}
	}
	return total
}

// measure counts a scrape that outlasts the interval as one interval.
func (r *results) measure(t *testing.T, l load, s *subject, state string, span time.Duration) cost {
	cpu, requests := s.cpu(t), l.requests()
	scrapes := s.scrapeFor(t, span, interval)
	c := cost{
		load: l.name, subject: s.name, state: state, scrapes: scrapes,
		cpu: (s.cpu(t) - cpu) / time.Duration(len(scrapes)), requests: (l.requests() - requests) / len(scrapes),
		peak: s.peakResident(t), series: s.series(),
	}
	r.costs = append(r.costs, c)
	return c
}

// measurePeers runs one of each peer for every cluster, and returns kminion's cost if it is among them.
func (r *results) measurePeers(t *testing.T, l load) (kminion cost, measured bool) {
	for _, binary := range peers {
		t.Run(filepath.Base(binary), func(t *testing.T) {
			s := startEach(t, binary, l.servers)
			s.scrapeFor(t, interval, interval)
			c := r.measure(t, l, s, "healthy", *window)
			switch s.name {
			case "kminion":
				s.shows(t, "kminion_exporter_up", 1, len(l.servers))
				kminion, measured = c, true
			case "kafka_exporter":
				s.shows(t, "kafka_brokers", l.brokers, len(l.servers))
			}
		})
	}
	return kminion, measured
}

func (r *results) target(what string, got, most float64) {
	outcome := "met"
	if got > most {
		outcome = "MISSED"
	}
	r.targets = append(r.targets, fmt.Sprintf("%s\t%.3g\t%.3g\t%s\t\n", what, got, most, outcome))
}

func (r *results) print(out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "clusters x brokers x partitions\texporter\tstate\tCPU ms\tpeak MB\tscrape ms\tslowest\trequests\tseries\t")
	for _, c := range r.costs {
		var median, slowest time.Duration
		if slices.Sort(c.scrapes); len(c.scrapes) > 0 {
			median, slowest = c.scrapes[len(c.scrapes)/2], c.scrapes[len(c.scrapes)-1]
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%.1f\t%.1f\t%.1f\t%.1f\t%d\t%d\t\n", c.load, c.subject, c.state,
			milliseconds(c.cpu), c.megabytes(), milliseconds(median), milliseconds(slowest), c.requests, c.series)
	}
	fmt.Fprint(w, "\ntarget\tthis run\tat most\t\t\n", strings.Join(r.targets, ""))
	_ = w.Flush()
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
