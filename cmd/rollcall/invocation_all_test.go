package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"rollcall/internal/config"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/testtool"
)

// threeClusters are a sound one, one whose writes a restart would stop, and one that lacks its password.
func threeClusters(t *testing.T) variables {
	file := "clusters:\n"
	for _, c := range []struct {
		name     string
		replicas int
	}{{"sound", 3}, {"fragile", 1}} {
		server, err := sim.Serve(sim.New(sim.Spec{Topics: []sim.Topic{{Name: "orders", Partitions: 3, Replicas: c.replicas}}}), sim.Options{})
		testtool.Must(t, err)
		t.Cleanup(func() { _ = server.Close() })
		file += fmt.Sprintf("- {name: %s, brokers: '%s'}\n", c.name, server.Addr(1))
	}
	path := filepath.Join(t.TempDir(), "clusters.yml")
	testtool.Must(t, os.WriteFile(path, []byte(file+"- {name: lacking, brokers: 127.0.0.1:1, sasl_mechanism: PLAIN, sasl_username: me, sasl_password_file: hunter2}\n"), 0o600))
	return variables{"ROLLCALL_CLUSTERS_FILE": path}
}

func TestCommandsChooseAmongClusters(t *testing.T) {
	t.Parallel()
	environ := threeClusters(t)
	for line, want := range map[string]outcome{
		"status":                            {2, "", "has 3 clusters (sound, fragile, lacking): choose one with --cluster NAME"},
		"status --cluster sound":            {0, "sound", ""},
		"check -cluster fragile --broker 1": {1, "No", ""},
		"status --cluster suond":            {2, "", "did you mean sound?"},
		"doctor --cluster other":            {2, "", "it has sound, fragile, lacking"},
		"serve --cluster other":             {2, "", `no cluster "other"`},
		"check --cluster=":                  {2, "", "takes the name of one cluster"},
		"check --all":                       {2, "", "unknown flag"},
		"status --all --cluster sound":      {2, "", "--all does not go with --cluster"},
		"wire --all --rules r.yml":          {2, "", "--all does not go with --rules"},
		"status --cluster lacking":          {2, "", "sasl_password_file: cannot read the file that it names"},
		"doctor --all":                      {1, "3 clusters. Exit status 1: lacking.", ""},
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			got := execute(t.Context(), environ, line)
			if want.check(t, got); strings.Contains(got.stdout+got.stderr, "hunter2") {
				t.Error("a secret is shown")
			}
		})
	}
}

func TestWithoutAFileTheNameMustBeTheClusters(t *testing.T) {
	environ := variables{"ROLLCALL_CLUSTER_NAME": "orders"}
	outcome{2, "", `the one cluster is "orders"`}.check(t, execute(t.Context(), environ, "check --cluster billing"))
	outcome{2, "", "ROLLCALL_BROKERS is not set"}.check(t, execute(t.Context(), environ, "check --cluster orders"))
	outcome{2, "== orders ==\nrollcall: ROLLCALL_BROKERS is not set", ""}.check(t, execute(t.Context(), environ, "status --all"))
}

func TestAllIsOneDocumentAndEndsAsTheWorst(t *testing.T) {
	t.Parallel()
	got := execute(t.Context(), threeClusters(t), "audit --all --json")
	var body struct {
		Clusters []struct {
			Name   string `json:"kafka_cluster"`
			Status int    `json:"exit_status"`
			Stops  bool   `json:"writes_would_stop"`
			Error  string
		}
	}
	testtool.Must(t, json.Unmarshal([]byte(got.stdout), &body))
	if text := fmt.Sprint(body.Clusters); got.status != 2 || !strings.HasPrefix(text, "[{sound 0 false } {fragile 1 true } {lacking 2 false sasl_password_file: ") {
		t.Errorf("exit %d with %s", got.status, text)
	}
}

func TestBacktestFindsEachClustersOwnSeries(t *testing.T) {
	var fleet []config.Cluster
	for _, name := range []config.ClusterName{"orders", "orders-eu", "billing", "logs"} {
		fleet = append(fleet, config.Cluster{Config: config.Config{ClusterName: name}})
	}
	series := []model.Metric{
		{"job": "kafka-orders", "instance": "orders-1:7071"}, {"job": "kafka-orders-eu", "instance": "orders-eu-1:7071"},
		{"job": "kafka-billing", "app": "billing", "cluster": "billing"}, {"job": "catalogs", "instance": "logs-1:7071"},
	}
	for name, want := range map[string]string{"orders": `job="kafka-orders"`, "orders-eu": `job="kafka-orders-eu"`, "billing": `cluster="billing"`, "logs": ""} {
		if m, found := labelNaming(series, name, fleet); found != (want != "") || found && m.String() != want {
			t.Errorf("%s has %s, want %s", name, m, want)
		}
	}
}

func TestThePlaceholderIsEscapedForItsFlag(t *testing.T) {
	all := &invocation{args: []string{"--all", "--html=out/{cluster}.html", "--match", `site="{cluster}"`, "--url", "http://p/{cluster}", "--pager={cluster}"}}
	in := all.runFor(`../a "b"`).in
	html, match := in.flags.String("html", "", "`FILE`"), in.flags.String("match", "", "`MATCHERS`")
	address, pager := in.flags.String("url", "", "`URL`"), in.flags.String("pager", "", "`RECEIVER`")
	_, err := in.parse(0, 0)
	testtool.Must(t, err)
	const want = `out/%2E.%2Fa%20%22b%22.html site="../a \"b\"" http://p/..%2Fa%20%22b%22 ../a "b"`
	if got := strings.Join([]string{*html, *match, *address, *pager}, " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
