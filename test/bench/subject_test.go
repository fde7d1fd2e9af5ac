//go:build bench

package bench

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/testtool"
)

// A subject is an exporter: one process, or one for each cluster.
type subject struct {
	name, scraper string
	processes     []*testtool.Process
	urls          []string
	// page is the latest scrape of them all.
	page string
}

// build compiles a command that lies beside the benchmark.
func build(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./"+name).CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	return path
}

// command configures the exporters that it knows by name to do their least
// work. Any other is told where to go by BENCH_BROKER and BENCH_LISTEN.
func command(binary, broker, listen string) *exec.Cmd {
	cmd := exec.Command(binary)
	host, port, _ := net.SplitHostPort(listen)
	switch filepath.Base(binary) {
	case "rollcall":
		cmd.Env = []string{"ROLLCALL_BROKERS=" + broker, "ROLLCALL_LISTEN=" + listen}
	case "kminion":
		cmd.Env = []string{
			"KAFKA_BROKERS=" + broker, "EXPORTER_HOST=" + host, "EXPORTER_PORT=" + port,
			"MINION_CONSUMERGROUPS_ENABLED=false", "MINION_LOGDIRS_ENABLED=false", "MINION_TOPICS_ENABLED=false",
		}
	case "kafka_exporter":
		cmd.Args = append(cmd.Args, "--kafka.server="+broker, "--web.listen-address="+listen, "--kafka.version=3.6.0", "--group.filter=^$")
	}
	cmd.Env = append(cmd.Env, "BENCH_BROKER="+broker, "BENCH_LISTEN="+listen)
	return cmd
}

func newSubject(t *testing.T, binary string) *subject {
	return &subject{name: filepath.Base(binary), scraper: build(t, "scraper")}
}

func startEach(t *testing.T, binary string, servers []*sim.Server) *subject {
	s := newSubject(t, binary)
	for _, server := range servers {
		listen := testtool.Addr(t)
		s.start(t, command(binary, server.Addr(2), listen), listen)
	}
	return s
}

func (s *subject) start(t *testing.T, cmd *exec.Cmd, listen string) {
	t.Helper()
	if *keepState {
		cmd.Env = append(cmd.Env, "ROLLCALL_STATE_DIR="+t.TempDir())
	}
	process := testtool.NewProcess(t, s.name, 20)
	process.Start(t, cmd)
	s.processes, s.urls = append(s.processes, process), append(s.urls, "http://"+listen)
	testtool.Await(t, time.Minute, s.name+" to listen", func() error {
		conn, err := net.Dial("tcp", listen)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (s *subject) stop(t *testing.T) {
	for _, process := range s.processes {
		process.Stop(t)
	}
}

// scrapeFor scrapes at least once, and returns how long each scrape of all its processes took.
func (s *subject) scrapeFor(t *testing.T, span, every time.Duration) (took []time.Duration) {
	t.Helper()
	cmd := exec.Command(s.scraper, append([]string{"-for=" + span.String(), "-every=" + every.String()}, s.urls...)...)
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	testtool.Must(t, err)
	durations, page, _ := strings.Cut(string(output), "\n")
	for field := range strings.FieldsSeq(durations) {
		d, err := time.ParseDuration(field)
		testtool.Must(t, err)
		took = append(took, d)
	}
	s.page = page
	return took
}

func (s *subject) series() (n int) {
	for line := range strings.Lines(s.page) {
		if line[0] != '#' {
			n++
		}
	}
	return n
}

// shows fails unless so many series of the latest scrape have the value, and begin as the regular expression says.
func (s *subject) shows(t *testing.T, start string, value, series int) {
	t.Helper()
	pattern := regexp.MustCompile(fmt.Sprintf(`(?m)^%s.* %d$`, start, value))
	if found := len(pattern.FindAllString(s.page, -1)); found != series {
		t.Fatalf("%s shows %d series like %s, want %d", s.name, found, pattern, series)
	}
}

// cpu is by the scheduler's count, in user and kernel mode: /proc/PID/stat has only hundredths of a second.
func (s *subject) cpu(t *testing.T) (total time.Duration) {
	t.Helper()
	for _, process := range s.processes {
		threads, err := procfs.AllThreads(process.PID())
		testtool.Must(t, err)
		for _, thread := range threads {
			stat, err := thread.Schedstat()
			testtool.Must(t, err)
			total += time.Duration(stat.RunningNanoseconds)
		}
	}
	return total
}

// peakResident is in bytes, since the start. Pages that processes share count in each.
func (s *subject) peakResident(t *testing.T) (total uint64) {
	t.Helper()
	for _, process := range s.processes {
		proc, err := procfs.NewProc(process.PID())
		testtool.Must(t, err)
		status, err := proc.NewStatus()
		testtool.Must(t, err)
		total += status.VmHWM
	}
	return total
}
