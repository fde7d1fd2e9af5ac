// Package rules_test checks the shipped rules and Alertmanager configuration, with the real tools.
package rules_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/testkit/golden"
	"rollcall/internal/testkit/ruletest"
	"rollcall/internal/testkit/testtool"
	"rollcall/rules"
)

const (
	rulesFile        = "rollcall.rules.yml"
	alertmanagerFile = "alertmanager.yml"
)

type rule = ruletest.Rule

func shippedRules(t *testing.T) []rule { return ruletest.Parse(t, rules.Prometheus).Rules() }

func shippedAlerts(t *testing.T) []rule {
	return slices.DeleteFunc(shippedRules(t), func(r rule) bool { return r.Alert == "" })
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := exec.Command(testtool.Path(t, program), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output)
}

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	testtool.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func runbook(t *testing.T, name string) string {
	return testtool.ReadFile(t, filepath.Join("..", "docs", "runbooks", name+".md"))
}

func TestFilesAreValid(t *testing.T) {
	run(t, "promtool", "check", "rules", "--lint-fatal", rulesFile)
	run(t, "amtool", "check-config", alertmanagerFile)
	for _, r := range recipes() {
		run(t, "promtool", "check", "config", r.file())
	}
}

func TestShippedFileIsWhatTheCommandPrints(t *testing.T) {
	text, err := rules.Generate(rules.Shipped())
	testtool.Must(t, err)
	golden.Match(t, rulesFile, text)
}

func TestAnnotations(t *testing.T) { run(t, "promtool", "test", "rules", "testdata/annotations.yml") }

func TestRulesArePlain(t *testing.T) {
	file := ruletest.Parse(t, rules.Prometheus)
	for _, group := range file.Groups {
		if len(group.Rules) > 20 {
			t.Errorf("the group %s has %d rules, and Mimir takes 20", group.Name, len(group.Rules))
		}
	}
	var alerts []string
	for _, r := range file.Rules() {
		for _, other := range file.Rules() {
			if r.Record != "" && other.Record != "" && other.Record != r.Record && strings.Contains(r.Expr, other.Record) {
				t.Errorf("%s reads %s, so an alert is two recording rules deep", r.Record, other.Record)
			}
		}
		if strings.Contains(r.Expr, "ignoring") {
			t.Errorf("%s has a join that does not name its labels", r.Record+r.Alert)
		}
		if r.Alert != "" {
			alerts = append(alerts, r.Alert)
		}
	}
	if !slices.Equal(alerts, rules.Alerts()) {
		t.Errorf("the rules have %q, and the table %q", alerts, rules.Alerts())
	}
}

func TestOptionsReachTheFile(t *testing.T) {
	options := rules.Options{
		Runbooks: "https://wiki.example/kafka/", Grafana: "https://grafana.example/sub", Interval: 30 * time.Second, RulerDelay: new(time.Duration),
		Expected: []string{`a "b" \ {{.}}`}, Retired: []string{"ns/old.one"}, InstanceLabels: []string{"site"},
	}
	text, err := rules.Generate(options)
	testtool.Must(t, err)
	run(t, "promtool", "check", "rules", "--lint-fatal", write(t, text))
	for phrase, want := range map[string]bool{
		"interval: 30s": true, "'https://wiki.example/kafka/KafkaIncident.md#": true, "'https://grafana.example/sub/d/rollcall": true, "[40s]": true,
		"offset -": false, "localhost": false, "docs/runbooks": false,
	} {
		if strings.Contains(text, phrase) != want {
			t.Errorf("%q is there: %t", phrase, !want)
		}
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*rules.Options){
		"interval":      func(o *rules.Options) { o.Interval = 2 * time.Minute },
		"whole seconds": func(o *rules.Options) { o.RulerDelay = new(time.Millisecond) },
		"password":      func(o *rules.Options) { o.Grafana = "https://me:hunter2@grafana" },
		"brace":         func(o *rules.Options) { o.Runbooks = "https://wiki/{{.}}" },
		"kafka_cluster": func(o *rules.Options) { o.InstanceLabels = []string{"kafka_cluster"} },
		"both":          func(o *rules.Options) { o.Expected, o.Retired = []string{"a"}, []string{"a"} },
	} {
		options := rules.Shipped()
		spoil(&options)
		if _, err := rules.Generate(options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

func TestEveryAlertHasARunbook(t *testing.T) {
	for _, r := range shippedAlerts(t) {
		if !strings.Contains(r.Annotations["runbook_url"], "/"+r.Alert+".md") {
			t.Errorf("%s does not link to its runbook", r.Alert)
		}
		for _, heading := range []string{"Meaning", "Impact", "Diagnosis", "Mitigation"} {
			if !strings.Contains(runbook(t, r.Alert), "\n## "+heading+"\n") {
				t.Errorf("the runbook of %s has no section %s", r.Alert, heading)
			}
		}
	}
}

func TestEveryCauseHasWordsAndARunbookSection(t *testing.T) {
	causes := map[alert.Name][]alert.Cause{alert.RollcallBlind: alert.Blindness()}
	for _, d := range alert.Table() {
		causes[d.Name] = append(causes[d.Name], d.Causes...)
	}
	var explained []string
	for name, causes := range causes {
		for _, c := range causes {
			if explained = append(explained, c.Value); !strings.Contains(runbook(t, string(name)), "\n### "+c.Value+"\n") {
				t.Errorf("the runbook of %s has no section for %s", name, c.Value)
			}
			if c.Summary == "" || name == alert.KafkaIncident && c.Action == "" {
				t.Errorf("%s has no words for %s", name, c.Value)
			}
		}
	}
	// Recovering starts no alert, and NoData is told by its cause.
	silent := []detector.Reason{detector.Recovering, detector.NoData, detector.BrokerRestarting, detector.CatchingUp}
	for _, name := range slices.Concat(texts(detector.Reasons()), texts(detector.Advisories()), texts(detector.Causes())) {
		if !slices.Contains(explained, name) && !slices.Contains(silent, detector.Reason(name)) {
			t.Errorf("no alert explains %s", name)
		}
	}
}

func texts[Value ~string](values []Value) (texts []string) {
	for _, value := range values {
		texts = append(texts, string(value))
	}
	return texts
}

func TestAlertsAreRoutedBySeverity(t *testing.T) {
	receivers := map[string]string{"critical": "pager", "warning": "ticket", "none": "nobody"}
	for _, r := range shippedAlerts(t) {
		got := run(t, "amtool", "config", "routes", "test", "--config.file="+alertmanagerFile, "alertname="+r.Alert)
		if want := receivers[r.Labels["severity"]]; !strings.HasSuffix("\n"+got, "\n"+want+"\n") {
			t.Errorf("%s goes to %q, want %q", r.Alert, got, want)
		}
	}
}
