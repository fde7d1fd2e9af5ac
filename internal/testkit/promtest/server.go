package promtest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"rollcall/internal/testkit/testtool"
)

const (
	startTimeout      = 2 * time.Minute
	requestTimeout    = time.Minute
	logLinesOnFailure = 10
)

// Shipped is the path of a file under rules/.
func Shipped(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(testtool.ModuleRoot(t), "rules", name)
}

// server is what Prometheus and Alertmanager have in common.
type server struct {
	Addr string
	// Program is what Run starts. It may be changed to another release's.
	Program string

	name    string
	dir     string
	process *testtool.Process
	// earlierLog is how much of the log is from earlier runs.
	earlierLog int
}

func newServer(t testing.TB, name, program string) server {
	t.Helper()
	// Made before the process, the directory is removed after it has ended.
	return server{Addr: testtool.Addr(t), Program: program, name: name, dir: t.TempDir(), process: testtool.NewProcess(t, name, logLinesOnFailure)}
}

// dataDir names a new directory, which the server makes.
func (s *server) dataDir() string { return filepath.Join(s.dir, rand.Text()) }

func (s *server) start(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	if s.process.Running() {
		s.process.Kill(t)
	}
	s.earlierLog = len(s.process.Log())
	s.process.Start(t, cmd)
	testtool.Await(t, startTimeout, s.name, func() error {
		if !s.process.Running() {
			t.Fatalf("%s has exited", s.name)
		}
		_, err := s.get("/-/ready")
		return err
	})
}

func (s *server) get(path string) ([]byte, error) {
	client := http.Client{Timeout: requestTimeout}
	response, err := client.Get("http://" + s.Addr + path)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", response.Status, body)
	}
	return body, err
}

func (s *server) getJSON(path string, answer any) error {
	body, err := s.get(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, answer)
}

// logged returns the first line of this run's log that has the text.
func (s *server) logged(text string) string {
	for line := range strings.Lines(s.process.Log()[s.earlierLog:]) {
		if strings.Contains(line, text) {
			return line
		}
	}
	return ""
}

// ReadYAML decodes a file, and fails the test on a field that T lacks.
func ReadYAML[T any](t testing.TB, path string) (content T) {
	t.Helper()
	file, err := os.Open(path)
	testtool.Must(t, err)
	defer file.Close()
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	if err := decoder.Decode(&content); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return content
}

func writeYAML(t testing.TB, path string, content any) string {
	t.Helper()
	text, err := yaml.Marshal(content)
	testtool.Must(t, err)
	testtool.Must(t, os.WriteFile(path, text, 0o600))
	return path
}
