package detector_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rollcall/detector"
	"rollcall/internal/testkit/testtool"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata/scenarios; accept no change that you cannot explain")

// TestScenarios plays each file in testdata/scenarios. The README there
// describes the language.
func TestScenarios(t *testing.T) {
	for _, path := range scenarioFiles(t) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			want := testtool.ReadFile(t, path)
			got := newStage(t).play(want)
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("transcript (-want +got):\n%s", diff)
			}
		})
	}
}

func TestEveryReasonAndAdvisoryIsSpecifiedAndDocumented(t *testing.T) {
	manual := testtool.ReadFile(t, "../docs/verdicts.md")
	check := func(name string) {
		if !strings.Contains(manual, "| `"+name+"` |") {
			t.Errorf("docs/verdicts.md has no row for %s", name)
		}
		shown := slices.ContainsFunc(strings.Split(testtool.ReadFile(t, "testdata/scenarios/"+name+".txt"), "\n"), func(line string) bool {
			return strings.HasPrefix(line, indent) && slices.ContainsFunc(strings.Fields(line), func(word string) bool {
				held, _, _ := strings.Cut(strings.TrimPrefix(word, "!"), "[")
				return held == name
			})
		})
		if !shown {
			t.Errorf("%s never holds in its own scenario", name)
		}
	}
	for _, reason := range detector.Reasons() {
		check(string(reason))
	}
	for _, advisory := range detector.Advisories() {
		check(string(advisory))
	}
}

func scenarioFiles(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob("testdata/scenarios/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	return paths
}

// indent marks the lines of a scenario that are output.
const indent = "    "

// play runs a scenario's commands, and returns it with the output that they gave.
func (s *stage) play(script string) string {
	s.transcript = &strings.Builder{}
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, indent) {
			continue
		}
		s.transcript.WriteString(line)
		if command := strings.TrimSpace(line); command != "" && !strings.HasPrefix(command, "#") {
			s.run(command)
		}
	}
	return s.transcript.String()
}

// A stage is a detector watching a puppet cluster, with the invariants checked at every step.
type stage struct {
	*cluster
	t        *testing.T
	config   detector.Config
	detector *detector.Detector
	latest   *detector.Assessment
	// onStep, if set, sees each step after the invariants have.
	onStep func(detector.Observation, *detector.Assessment)

	invariants invariants
	// history is the commands so far, for a failure's message.
	history    []string
	transcript *strings.Builder
	lastLine   string
}

func newStage(t *testing.T) *stage {
	config := detector.DefaultConfig()
	return &stage{cluster: newCluster(config.PollInterval), t: t, config: config}
}

func (s *stage) wait(length time.Duration) {
	if s.detector == nil {
		s.detector = detector.New(s.config)
	}
	for range length / time.Second {
		o := s.observe()
		s.latest = s.detector.Step(o)
		if err := s.invariants.check(s.config, o, s.latest); err != nil {
			s.fail("%v", err)
		}
		if s.onStep != nil {
			s.onStep(o, s.latest)
		}
		s.report()
	}
}

func (s *stage) fail(format string, args ...any) {
	s.t.Helper()
	s.t.Fatalf("%s\nat %s: %s\nafter:\n%s", fmt.Sprintf(format, args...), s.now.Format(time.TimeOnly), headline(s.latest), strings.Join(s.history, "\n"))
}

func (s *stage) print(format string, args ...any) {
	if s.transcript != nil {
		fmt.Fprintf(s.transcript, indent+format+"\n", args...)
	}
}

func (s *stage) report() {
	if s.transcript == nil {
		return
	}
	if line := headline(s.latest); line != s.lastLine {
		s.print("%s %s", s.now.Format(time.TimeOnly), line)
		s.lastLine = line
	}
	if e := s.latest.Ended; e != nil {
		s.print("%s event ended: %s", s.now.Format(time.TimeOnly), describeEvent(e))
	}
}

func headline(a *detector.Assessment) string {
	if a == nil {
		return ""
	}
	words := []string{string(a.Verdict)}
	for _, f := range a.Reasons {
		words = append(words, string(f.Reason)+bracket(f.Brokers))
	}
	for _, f := range a.Pending {
		words = append(words, "?"+string(f.Reason))
	}
	for _, advice := range a.Advisories {
		words = append(words, "!"+string(advice.Advisory))
	}
	if a.Suppress {
		words = append(words, "SUPPRESS")
	}
	if a.Veto {
		words = append(words, "VETO")
	}
	return strings.Join(words, " ")
}

func bracket(ids []id) string {
	if len(ids) == 0 {
		return ""
	}
	return strings.ReplaceAll(fmt.Sprint(ids), " ", ",")
}

func describeEvent(e *detector.Event) string {
	var text strings.Builder
	text.WriteString(strings.TrimSpace(string(e.Kind) + " " + e.Operation))
	for _, b := range e.Brokers {
		fmt.Fprintf(&text, "; %d down %dx, away %v, catching up %v", b.ID, b.Restarts, b.Away.Duration(), b.CatchingUp.Duration())
		if b.Silent > 0 {
			fmt.Fprintf(&text, ", silent %v", b.Silent.Duration())
		}
	}
	return text.String()
}
