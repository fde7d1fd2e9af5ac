//go:build deploy

package deploy_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"rollcall/internal/testkit/testtool"
	"rollcall/rules"
)

type ruleFile struct {
	Groups []struct {
		Name, Interval string
		Rules          []struct {
			Record, Alert, Expr, For string
			Labels, Annotations      map[string]string
		}
	}
}

func TestPrometheusFindsTheObjects(t *testing.T) {
	t.Parallel()
	all := render(t, "everything")
	for _, kind := range []string{"PodMonitor", "PrometheusRule", "AlertmanagerConfig"} {
		if got := all.first(t, kind).Metadata.Labels["release"]; got != "kube-prometheus-stack" {
			t.Errorf("%s has the release label %q", kind, got)
		}
	}
	if annotations := all.workload(t).Template.Metadata.Annotations; annotations["prometheus.io/scrape"] != "" {
		t.Errorf("the pods would be scraped twice: %v", annotations)
	}
	wantScraped(t, all.first(t, "PodMonitor"), all.workload(t))
}

func wantScraped(t *testing.T, podMonitor manifest, w workload) {
	t.Helper()
	monitor := spec[struct {
		Selector struct {
			Labels map[string]string `yaml:"matchLabels"`
		}
		Endpoints []struct{ Port string } `yaml:"podMetricsEndpoints"`
	}](t, podMonitor)
	for name, value := range monitor.Selector.Labels {
		if w.Template.Metadata.Labels[name] != value {
			t.Errorf("the PodMonitor wants %s=%s, which the pods lack", name, value)
		}
	}
	rollcall := slices.Concat(w.Template.Spec.InitContainers, w.Template.Spec.Containers)[0]
	if got, want := monitor.Endpoints[0].Port, rollcall.Ports[0].Name; got != want {
		t.Errorf("the PodMonitor scrapes the port %q, not %q", got, want)
	}
}

func TestPrometheusRuleIsTheShippedRules(t *testing.T) {
	t.Parallel()
	const clusters = `prometheusRule: {expected: [orders, 'kafka/a "b"'], retired: [old.eu, kafka/older]}`
	rendered := render(t, "everything", "--values="+tempFile(t, "values.yaml", clusters)).first(t, "PrometheusRule")
	options := rules.Shipped()
	options.Expected, options.Retired = []string{"orders", `kafka/a "b"`}, []string{"old.eu", "kafka/older"}
	options.Grafana, options.Runbooks = "https://grafana.example.com", "https://docs.example.com/runbooks"
	generated, err := rules.Generate(options)
	testtool.Must(t, err)
	want := parseYAML[ruleFile](t, generated)
	for _, group := range want.Groups {
		for _, rule := range group.Rules {
			if rule.Alert != "" {
				rule.Labels["namespace"] = "kafka"
			}
		}
	}
	if diff := cmp.Diff(want, spec[ruleFile](t, rendered)); diff != "" {
		t.Errorf("rules (-shipped +rendered):\n%s", diff)
	}

	run(t, "promtool", "check", "rules", tempFile(t, "rules.yml", marshal(t, spec[yaml.Node](t, rendered))))
}
