//go:build campaign

package campaign

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A mutant is the detector with one statement put at the top of one function.
type mutant struct {
	name, function, statement string
	want                      kind
}

func mutants() []mutant {
	detects := func(reason, found string) string {
		return "if r.reason == " + reason + " { r = new(*r); r.detect = func(*facts) match { return match{found: " + found + "} } }"
	}
	return []mutant{
		{"overlooks under min ISR", "weigh", detects("UnderMinISR", "false"), hiddenIncident},
		{"overlooks a second broker", "weigh", detects("MultipleBrokersDown", "false"), hiddenIncident},
		{"overlooks a lost quorum", "weigh", detects("NoController", "false"), hiddenIncident},
		{"overlooks a failed disk", "weigh", detects("LogDirOffline", "false"), hiddenIncident},
		{"overlooks an unclean election", "weigh", detects("UncleanElection", "false"), hiddenIncident},
		{"overlooks a promoted observer", "weigh", detects("ObserverPromoted", "false"), hiddenIncident},
		{"overlooks a restart loop", "weigh", detects("RestartLoop", "false"), hiddenIncident},
		{"overlooks failing clients", "weigh", detects("ClientsFailing", "false"), hiddenIncident},
		{"overlooks failing connections", "weigh", detects("ConnectionsFailing", "false"), hiddenIncident},
		{"overlooks the wrong broker", "weigh", detects("BrokerMismatch", "false"), hiddenIncident},
		{"overlooks an empty disk", "weigh", detects("RecordsLost", "false"), hiddenIncident},
		{"overlooks a lost ZooKeeper", "weigh", detects("ZooKeeperUnreachable", "false"), hiddenIncident},
		{"overlooks an outdated view", "weigh", detects("MetadataDiverged", "false"), hiddenIncident},
		{"overlooks the canary", "requestWaits", "o.Canary = nil", hiddenIncident},
		{"overlooks coordinators", "requestWaits", "o.Coordinators = nil", hiddenIncident},
		{"forgets a failure that has ended", "spent", "if len(*ft) > 1 { *ft = (*ft)[len(*ft)-1:] }", hiddenIncident},
		{"counts only what it saw of a failure", "spent", "return ft.total(t)", hiddenIncident},
		{"takes slowness for failure", "silences", "for _, b := range brokers { b.probe.Latency *= 2 }", falsePage},
		{"takes Kafka for a broker that hides its ISRs", "isrNotReported", "return brokers.any((*brokerView).absent)", leakedNoise},
		{"waits for ever for a broker", "weigh", detects("BrokerOverdue", "false"), hiddenIncident},
		{"takes every crash for a restart", "markCrash", "return", hiddenIncident},
		{"takes any lag reading for progress", "read", "c.Stalled = 0", hiddenIncident},
		{"has no blocker but the switch", "decide", "blockerRules = blockerRules[len(blockerRules)-1:]", hiddenIncident},
		{"restarts its budgets after a blind spell", "bridge", "for _, b := range s.Expected { if g.ended && b.gone() { b.Absence.Away.Start = t.now } }", hiddenIncident},
		{"counts a step of the clock as time", "keepTime", "o.ClockStep = 0", leakedNoise},
		{"sees no progress in falling lag", "read", "return", falsePage},
		{"pages for fragile partitions", "excuse", "return NoExcuse", falsePage},
		{"takes observers for replicas", "markObservers", "return true", falsePage},
		{"takes every restart for a crash", "depart", "how = Crash", falseTicket},
		{"lets any broker be restarted", "countNeed", "return", unsafeConsent},
		{"lets no declaration expire", "inForce", "for i := range all { all[i].End = at.Add(time.Hour) }", hiddenIncident},
		{"takes a declaration for every broker's", "covers", "return true", hiddenIncident},
		{"lets a declaration excuse harm", "excuse", "if culprits.any((*brokerView).declared) { return ExcuseIgnored }", hiddenIncident},
		{"overlooks declarations", "covers", "return false", falsePage},
		{"never recovers", "weigh", detects("Recovering", "j.Incident != nil"), stuckVerdict},
	}
}

// TestTheOracleNoticesABrokenDetector builds the campaign once, over a copy of
// the detector in which a variable switches each fault on.
func TestTheOracleNoticesABrokenDetector(t *testing.T) {
	dir := t.TempDir()
	binary := filepath.Join(dir, "campaign.test")
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", writeOverlay(t, dir), "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, m := range mutants() {
		objection := regexp.MustCompile(`(` + string(m.want) + `: .*), in \d+ histories, such as \[(\d+)`)
		found := objection.FindStringSubmatch(runMutant(binary, m.name, "-histories=5000", "-stop-at="+string(m.want)))
		switch {
		case found == nil:
			t.Errorf("a detector that %s drew no objection of the kind %q", m.name, m.want)
		case objection.MatchString(runMutant(binary, "", "-histories=1", "-seed="+found[2])):
			t.Errorf("the sound detector fails seed %s too", found[2])
		default:
			fmt.Fprintf(t.Output(), "seed %4s notices a detector that %s (%s)\n", found[2], m.name, found[1])
		}
	}
}

func runMutant(binary, name string, args ...string) string {
	cmd := exec.Command(binary, append(args, "-test.run=^TestCampaign$")...)
	cmd.Env = append(os.Environ(), "MUTANT="+name)
	out, _ := cmd.CombinedOutput() // it is meant to fail
	return string(out)
}

func writeOverlay(t *testing.T, dir string) string {
	root := must(filepath.Abs("../../detector"))
	sources := map[string]string{filepath.Join(root, "mutant.go"): "package detector\nimport \"os\"\nvar mutant = os.Getenv(\"MUTANT\")\n"}
	var planted []string
	for _, path := range must(filepath.Glob(filepath.Join(root, "*.go"))) {
		if !strings.HasSuffix(path, "_test.go") {
			sources[path] = plant(string(must(os.ReadFile(path))), &planted)
		}
	}
	for _, m := range mutants() {
		if !slices.Contains(planted, m.name) {
			t.Fatalf("the detector has no function %s", m.function)
		}
	}
	write := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	replace := map[string]string{}
	for path, source := range sources {
		replace[path] = write(filepath.Base(path), []byte(source))
	}
	return write("overlay.json", must(json.Marshal(struct{ Replace map[string]string }{replace})))
}

// plant works backwards, so that the offsets still to be used stay true.
func plant(source string, planted *[]string) string {
	files := token.NewFileSet()
	for _, decl := range slices.Backward(must(parser.ParseFile(files, "", source, 0)).Decls) {
		for _, m := range mutants() {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Name.Name == m.function {
				at := files.Position(f.Body.Lbrace).Offset + 1
				source = source[:at] + fmt.Sprintf("if mutant == %q { %s };", m.name, m.statement) + source[at:]
				*planted = append(*planted, m.name)
			}
		}
	}
	return source
}
