//go:build deploy

package deploy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"rollcall/internal/testkit/testtool"
)

// routing is as much of alertmanager.yml as an AlertmanagerConfig can hold.
type routing struct {
	Route     route
	Receivers []receiver
	Inhibit   []inhibitRule `yaml:"inhibit_rules"`
}

type receiver struct{ Name string }

type route struct {
	Receiver string
	Matchers []matcher `yaml:",omitempty"`
	GroupBy  []string  `yaml:"group_by,omitempty"`
	Wait     string    `yaml:"group_wait,omitempty"`
	Interval string    `yaml:"group_interval,omitempty"`
	Repeat   string    `yaml:"repeat_interval,omitempty"`
	Continue bool      `yaml:",omitempty"`
	Routes   []route   `yaml:",omitempty"`
}

type inhibitRule struct {
	Source []matcher `yaml:"source_matchers"`
	Target []matcher `yaml:"target_matchers"`
	Equal  []string
}

// A matcher holds Alertmanager's form, and also reads the operator's.
type matcher string

func (m *matcher) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*m = matcher(node.Value)
		return nil
	}
	var parts map[string]string
	err := node.Decode(&parts)
	*m = matcher(fmt.Sprintf("%s %s %q", parts["name"], parts["matchType"], parts["value"]))
	return err
}

func routingOf(t *testing.T, config manifest) routing {
	t.Helper()
	return parseYAML[routing](t, strings.NewReplacer(
		"groupBy", "group_by", "groupWait", "group_wait", "groupInterval", "group_interval", "repeatInterval", "repeat_interval",
		"inhibitRules", "inhibit_rules", "sourceMatch", "source_matchers", "targetMatch", "target_matchers",
	).Replace(marshal(t, spec[yaml.Node](t, config))))
}

// A matcherStrategy is the Alertmanager resource's alertmanagerConfigMatcherStrategy.
type matcherStrategy string

const (
	onNamespace matcherStrategy = "OnNamespace"
	unconfined  matcherStrategy = "None"
)

// operatorMerges does with the AlertmanagerConfigs what the operator does: by default it confines each to its
// namespace, and it hangs them under a root whose receiver is "theirs". A receiver that sends becomes NAMESPACE/NAME.
func operatorMerges(t *testing.T, all manifests, strategy matcherStrategy) (configFile string) {
	t.Helper()
	merged := routing{Route: route{Receiver: "theirs"}, Receivers: []receiver{{"theirs"}, {"nobody"}}}
	for _, config := range all.ofKind("AlertmanagerConfig") {
		r, namespace := routingOf(t, config), config.Metadata.Namespace
		var confined []matcher
		if strategy == onNamespace {
			confined = []matcher{matcher(fmt.Sprintf("namespace = %q", namespace))}
		}
		for _, own := range r.Receivers {
			if own.Name != "nobody" {
				merged.Receivers = append(merged.Receivers, receiver{namespace + "/" + own.Name})
			}
		}
		for i, child := range r.Route.Routes {
			if child.Receiver != "nobody" {
				r.Route.Routes[i].Receiver = namespace + "/" + child.Receiver
			}
		}
		r.Route.Matchers, r.Route.Continue = append(r.Route.Matchers, confined...), true
		merged.Route.Routes = append(merged.Route.Routes, r.Route)
		for _, rule := range r.Inhibit {
			rule.Source, rule.Target = append(rule.Source, confined...), append(rule.Target, confined...)
			merged.Inhibit = append(merged.Inhibit, rule)
		}
	}
	return tempFile(t, "alertmanager.yml", marshal(t, merged))
}

func wantRouted(t *testing.T, config, receiver, alert, namespace string) {
	t.Helper()
	run(t, "amtool", "config", "routes", "test", "--config.file="+config, "--verify.receivers="+receiver, "alertname="+alert, "namespace="+namespace)
}

func TestAlertmanagerConfigIsTheShippedRouting(t *testing.T) {
	t.Parallel()
	got := routingOf(t, render(t, "everything").first(t, "AlertmanagerConfig"))
	want := parseYAML[routing](t, testtool.ReadFile(t, "../rules/alertmanager.yml"))
	for i, added := range []string{`Replicas \\(ours\\)`, "BrokerDown"} {
		allowList := &want.Inhibit[i].Target[0]
		*allowList = matcher(strings.TrimSuffix(string(*allowList), `"`) + "|" + added + `"`)
	}
	if diff := cmp.Diff(want.Route.Routes, got.Route.Routes) + cmp.Diff(want.Inhibit, got.Inhibit); diff != "" {
		t.Errorf("routes and inhibition (-shipped +rendered):\n%s", diff)
	}
}

func TestTrialHoldsNothingBack(t *testing.T) {
	t.Parallel()
	if rules := routingOf(t, render(t, "rules-only").first(t, "AlertmanagerConfig")).Inhibit; len(rules) > 0 {
		t.Errorf("it inhibits: %v", rules)
	}
}

func TestAlertsArriveDespiteTheNamespaceMatcher(t *testing.T) {
	t.Parallel()
	for variant, receiverBySeverity := range map[string]map[string]string{
		"everything": {"critical": "streams/pager", "warning": "streams/ticket", "none": "nobody"},
		// With no integration of ours, no page may be swallowed.
		"rules-only": {"critical": "theirs", "warning": "theirs", "none": "nobody"},
	} {
		all := render(t, variant, "--set=alertmanagerConfig.namespace=streams")
		config := operatorMerges(t, all, onNamespace)
		run(t, "amtool", "check-config", config)
		wantRouted(t, config, "theirs", "OfflinePartitions", "streams")
		for _, rule := range spec[ruleFile](t, all.first(t, "PrometheusRule")).Groups[0].Rules {
			if rule.Alert != "" {
				wantRouted(t, config, receiverBySeverity[rule.Labels["severity"]], rule.Alert, rule.Labels["namespace"])
			}
		}
	}
}

func TestAFleetsPageGoesOutOnceUnderEitherStrategy(t *testing.T) {
	t.Parallel()
	all := render(t, "fleet")
	for _, strategy := range []matcherStrategy{onNamespace, unconfined} {
		config := operatorMerges(t, all, strategy)
		wantRouted(t, config, "payments/pager", "KafkaIncident", "payments")
		wantRouted(t, config, "kafka/pager", "KafkaIncident", "kafka")
	}
	one := operatorMerges(t, render(t, "fleet", "--set=alertmanagerConfig.perNamespace=false"), unconfined)
	wantRouted(t, one, "kafka/pager", "KafkaIncident", "payments")
}
