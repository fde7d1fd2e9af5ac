//go:build fleet

package wiring_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

func TestFleetIsWiredAndBacktestedInOneRun(t *testing.T) {
	s := team(t, plainAlertmanager, "", [][2]string{{"URP", underReplicated + " > 0"}}, map[string][]string{
		"pods": {"eu-# kafka_cr: eu, pod: eu-kafka-#", "us-# kafka_cr: us, pod: us-kafka-#"},
	})
	eu, _ := simulate(t, "eu")
	us, _ := simulate(t, "us")
	s.write(t, "clusters.yml", fmt.Sprintf("clusters: [{name: eu, brokers: '%s'}, {name: us, brokers: '%s'}]", eu.Addr(2), us.Addr(2)))
	settings := rollcalltest.Settings{"ROLLCALL_CLUSTERS_FILE": s.path("clusters.yml")}
	daemon := rollcalltest.Serve(t, settings)
	all := func(exit int, command string, args ...string) string {
		t.Helper()
		result := rollcalltest.Run(t, settings, slices.Concat([]string{command, "--all", "--prometheus", s.prometheus.Addr}, args)...)
		if t.Log(result); result.ExitCode != exit {
			t.Fatalf("%s: want exit %d", command, exit)
		}
		return result.Stdout
	}
	out := filepath.Join(t.TempDir(), "out")

	all(1, "wire", "--alertmanager", s.alertmanager.Addr)
	for range 2 { // the second run finds the files of the first
		all(0, "wire", "--alertmanager", s.alertmanager.Addr, "--target", daemon.Addr, "--out", out,
			"--prometheus-config", s.path("prometheus.yml"), "--alertmanager-config", s.path("alertmanager.yml"))
	}
	s.start(t, out, 6)
	s.awaitRollcall(t, 2)
	all(0, "wire", "--alertmanager", s.alertmanager.Addr)

	s.restartBroker1(eu)
	s.awaitSent(t, "kafka", labels{"alertname": "URP", "kafka_cr": "us"})
	s.awaitInhibited(t, labels{"alertname": "URP", "kafka_cr": "eu"})

	report := all(0, "backtest", "--since", "10m", "--json", "--html", filepath.Join(out, "report.html"))
	for _, name := range []string{"eu", "us"} {
		if !strings.Contains(report, `kafka_cr=\"`+name+`\"`) || testtool.ReadFile(t, filepath.Join(out, "report-"+name+".html")) == "" {
			t.Errorf("%s has no report of its own", name)
		}
	}
}
