//go:build deploy

package deploy_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rollcall/internal/config"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

func variants() []string {
	return []string{"least", "strimzi-tls", "strimzi-scram", "msk", "properties", "rules-only", "everything", "receivers", "fleet"}
}

func valuesFile(variant string) string { return filepath.Join("testdata", "values", variant+".yaml") }

func render(t *testing.T, variant string, flags ...string) manifests {
	t.Helper()
	args := []string{"template", "rollcall", chart, "--namespace=kafka", "--values=" + valuesFile(variant)}
	return parseManifests(t, run(t, "helm", append(args, flags...)...))
}

func chartLaunch(t *testing.T, variant string, secrets map[string]files, flags ...string) launch {
	t.Helper()
	return render(t, variant, flags...).launch(t, secrets)
}

func (all manifests) launch(t *testing.T, secrets map[string]files) launch {
	t.Helper()
	sources := map[string]files{}
	maps.Copy(sources, secrets)
	for _, m := range all.ofKind("ConfigMap") {
		sources[m.Metadata.Name] = m.Data
	}
	p := all.pod(t)
	return launchOf(t, p, p.Containers[0], sources)
}

func TestChartLints(t *testing.T) {
	t.Parallel()
	for _, variant := range variants() {
		run(t, "helm", "lint", "--strict", chart, "--values="+valuesFile(variant))
	}
}

func TestChartDefaults(t *testing.T) {
	t.Parallel()
	all := render(t, "least")
	if diff := cmp.Diff([]string{"Deployment", "PodDisruptionBudget", "Service", "ServiceAccount"}, all.kinds()); diff != "" {
		t.Errorf("objects (-want +got):\n%s", diff)
	}
	w, p := all.workload(t), all.pod(t)
	c := p.Containers[0]
	for claim, holds := range map[string]bool{
		"two replicas":       w.Replicas == 2,
		"spread over zones":  p.Spread[0].Key == "topology.kubernetes.io/zone",
		"no token":           p.MountsToken != nil && !*p.MountsToken,
		"a read-only root":   c.Security.ReadOnlyRoot,
		"scrape annotations": w.Template.Metadata.Annotations["prometheus.io/port"] == "19308",
	} {
		if !holds {
			t.Errorf("want %s", claim)
		}
	}

	i := launchOf(t, p, c, nil).start(t, simulate(t, sim.Options{}))
	i.awaitWatching(t, "kafka")
	i.await(t, c.Readiness.HTTPGet.Path, "")
	i.await(t, c.Liveness.HTTPGet.Path, "")
}

func TestChartPassesSettingsUnchanged(t *testing.T) {
	t.Parallel()
	l := chartLaunch(t, "everything", newPKI(t).secrets())
	given := parseYAML[struct{ Settings map[string]string }](t, testtool.ReadFile(t, valuesFile("everything"))).Settings
	given["ROLLCALL_BROKERS"] = "kafka-0.kafka:9092,kafka-1.kafka:9092"
	for name, want := range given {
		if l.env[name] != want {
			t.Errorf("%s is %q, want %q", name, l.env[name], want)
		}
	}
}

func TestChartRefusesMistakes(t *testing.T) {
	t.Parallel()
	for values, named := range map[string]string{
		"brokers=":                                "name a Kafka cluster",
		"broker=kafka:9092":                       "broker",
		"tls.ca.secrets=ca":                       "secrets",
		"settings.ROLLCALL_RESTART_BUGDET=1h":     "ROLLCALL_RESTART_BUGDET",
		"settings.ROLLCALL_LINGER=25":             "ROLLCALL_LINGER",
		"settings.ROLLCALL_SASL_PASSWORD=open":    "ROLLCALL_SASL_PASSWORD",
		"sasl.mechanism=SCRAM":                    "mechanism",
		"sasl.password.secret=rollcall":           "needs sasl.mechanism",
		"strimzi.user=rollcall":                   "needs strimzi.cluster",
		"msk.clusterArn=orders":                   "clusterArn",
		"labels.severity=high":                    "labels.severity has a meaning",
		"labels.namespace=a":                      "alertmanagerConfig.namespace",
		"labels.my-team=a":                        "my-team",
		"labels.team=a=b":                         "team",
		"notifications.slack.url=x":               "url",
		"notifications.slack.secret=https://x":    "secret",
		"adminToken.secret=a,adminToken.key=null": "adminToken needs a key",
		"clusters[0].name=a":                      "brokers is for one cluster",
		"prometheusRule.enabled=true,prometheusRule.expected={a},prometheusRule.retired={a}": "both expected and retired",
		"podMonitor.interval=5m": "interval",
		"alertmanagerConfig.receivers.pager.pagerduty_configs[0].url=x": "pagerduty_configs",
	} {
		_, stderr, err := try(t, "helm", "template", chart, "--set=brokers=kafka:9092", "--set="+values)
		if err == nil || !strings.Contains(stderr, named) {
			t.Errorf("--set %s gave %v, without naming %q:\n%s", values, err, named, stderr)
		}
	}
}

func TestChartRefusesEveryReservedLabel(t *testing.T) {
	t.Parallel()
	reserved := regexp.MustCompile(`\$reserved := splitList " " "(.*)"`).FindStringSubmatch(testtool.ReadFile(t, chart+"/templates/_daemon.tpl"))
	if diff := cmp.Diff(config.ReservedLabels(), strings.Fields(reserved[1])); diff != "" {
		t.Errorf("reserved labels (-daemon +chart):\n%s", diff)
	}
}

// `helm upgrade --reuse-values` gives the templates an older chart's values, and none of the new defaults.
func TestChartNeedsNoneOfItsNewerValues(t *testing.T) {
	t.Parallel()
	var flags []string
	for value := range strings.FieldsSeq(`labels notifications adminToken clusters discover strimzi.secretPrefix strimzi.caSecret strimzi.userSecret
		prometheusRule.expected prometheusRule.retired alertmanagerConfig.perNamespace`) {
		flags = append(flags, "--set="+value+"=null")
	}
	for _, variant := range []string{"strimzi-tls", "everything"} {
		args := []string{"template", chart, "--values=" + valuesFile(variant)}
		if diff := cmp.Diff(run(t, "helm", args...), run(t, "helm", append(args, flags...)...)); diff != "" {
			t.Errorf("%s (-with +without):\n%s", variant, diff)
		}
	}
}

func TestChartWithReceiversLabelsAndAToken(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	called := map[string]bool{}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		called[r.URL.Path] = true
	}))
	t.Cleanup(receiver.Close)
	i := chartLaunch(t, "receivers", map[string]files{
		"pagerduty": {"routing-key": strings.Repeat("a", 32)},
		"urls":      {"url": receiver.URL + "/slack", "webhook": receiver.URL + "/webhook", "heartbeat": receiver.URL + "/heartbeat"},
		"admin":     {"token": "made up"},
	}, "--set=settings.ROLLCALL_PAGERDUTY_URL="+receiver.URL+"/pagerduty").start(t, simulate(t, sim.Options{}))
	i.await(t, "/metrics", `rollcall_up{kafka_cluster="kafka",sites="a, b",team="payments"} 1`)
	for _, command := range []string{"notify --test", "suppress off --for 1m --daemon " + i.env["ROLLCALL_LISTEN"]} {
		if result := rollcalltest.Run(t, i.env, strings.Fields(command)...); result.ExitCode != 0 {
			t.Errorf("%s: %v", command, result)
		}
	}
	mu.Lock()
	defer mu.Unlock()
	if got := slices.Sorted(maps.Keys(called)); !slices.Equal(got, []string{"/heartbeat", "/pagerduty", "/slack", "/webhook"}) {
		t.Errorf("the receivers that were called: %v", got)
	}
}

func TestChartShipsTheDashboards(t *testing.T) {
	t.Parallel()
	got, want := map[string]string{}, map[string]string{}
	for _, m := range render(t, "everything") {
		if m.Metadata.Labels["grafana_dashboard"] == "1" {
			maps.Copy(got, m.Data)
		}
	}
	paths, err := filepath.Glob("../dashboards/*.json")
	testtool.Must(t, err)
	for _, path := range paths {
		want["rollcall-"+filepath.Base(path)] = testtool.ReadFile(t, path)
	}
	if len(got) == 0 || !maps.Equal(got, want) {
		t.Errorf("the ConfigMaps hold %v, which differ from %v", slices.Collect(maps.Keys(got)), paths)
	}
}

func TestPackagedChartStandsAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run(t, "helm", "package", chart, "--version=9.9.9", "--destination="+dir)
	packaged := run(t, "helm", "template", filepath.Join(dir, "rollcall-9.9.9.tgz"), "--values="+valuesFile("everything"))
	if diff := cmp.Diff(render(t, "everything").kinds(), parseManifests(t, packaged).kinds()); diff != "" {
		t.Errorf("objects (-checkout +package):\n%s", diff)
	}
}

func TestGuidesValuesRender(t *testing.T) {
	t.Parallel()
	for _, values := range examples(t, "yaml\n# values.yaml") {
		flags := []string{"--values=" + tempFile(t, "values.yaml", values)}
		if strings.Contains(values, "clusters:") {
			clustersOf(t, render(t, "least", append(flags, "--set=brokers=")...))
		} else {
			render(t, "least", flags...)
		}
	}
}
