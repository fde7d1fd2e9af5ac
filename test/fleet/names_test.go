//go:build fleet

package fleet_test

import (
	"html"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"rollcall/internal/config"
	. "rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

func TestFleetTakesEveryName(t *testing.T) {
	t.Parallel()
	const moved = "kafka/my-cluster"
	state, file, kafka := filepath.Join(t.TempDir(), "state"), filepath.Join(t.TempDir(), "clusters.yml"), simulate(t, "moved")
	d := Serve(t, Settings{"ROLLCALL_BROKERS": brokers(kafka), "ROLLCALL_CLUSTER_NAME": moved, "ROLLCALL_STATE_DIR": state, "ROLLCALL_ADMIN_TOKEN": "token"})
	succeed := func(args ...string) {
		t.Helper()
		if result := Run(t, d.Settings, args...); result.ExitCode != 0 {
			t.Errorf("%q: %v", args, result)
		}
	}
	declared := func(name string) Condition {
		return Metric("rollcall_maintenance_end_timestamp_seconds", "kafka_cluster", name).Present()
	}
	d.Eventually(t, time.Now(), patience, healthy(moved))
	succeed("maintenance", "start", "--daemon", d.Addr, "--broker", "1", "--for", "1h")
	d.Stop(t)

	others := []string{"kafka", "kafka%2Fmy-cluster", "../../up", "/", "..", `-a "b"?#\`, strings.Repeat("é/", 66)}
	content, allHealthy, allDeclared := "clusters:\n"+entry(moved, brokers(kafka)), []Condition{}, []Condition{declared(moved)}
	for i, name := range others {
		content += entry(strconv.Quote(name), brokers(simulate(t, strconv.Itoa(i))))
		allHealthy, allDeclared = append(allHealthy, healthy(name)), append(allDeclared, declared(name))
	}
	write(t, file, content)
	d.Settings["ROLLCALL_CLUSTERS_FILE"] = file
	d.Eventually(t, d.Start(t), patience, All(allHealthy...), declared(moved))

	_, page := d.Get(t, "/")
	links := regexp.MustCompile(`<a href="\.(/clusters/[^"]+)"><bdi>(.*?)</bdi>`).FindAllStringSubmatch(page, -1)
	if len(links) != 1+len(others) {
		t.Fatalf("the page has %d links:\n%s", len(links), page)
	}
	for _, link := range links {
		route, name := html.UnescapeString(link[1]), html.UnescapeString(link[2])
		if status, body := d.Get(t, strings.TrimSuffix(route, "/")); status != http.StatusOK || !strings.Contains(body, link[2]) {
			t.Errorf("%s answers %d, without %s", route, status, name)
		}
		if _, body := d.Get(t, route+"metrics"); !strings.Contains(body, "rollcall_up{kafka_cluster="+strconv.Quote(name)+"}") {
			t.Errorf("%smetrics is not of %s", route, name)
		}
		succeed("healthcheck", "--cluster", name)
		succeed("status", "--daemon", d.Addr+route)
	}
	for _, name := range others {
		daemon := []string{"--daemon", d.Addr, "--cluster", name}
		if name == ".." {
			daemon = []string{"--daemon", d.Addr + "/clusters/%20../"}
		}
		succeed(append([]string{"maintenance", "start", "--broker", "2", "--for", "1h"}, daemon...)...)
	}

	d.Stop(t)
	d.Eventually(t, d.Start(t), patience, allDeclared...)
	for _, name := range others {
		if !testtool.Exists(filepath.Join(state, "clusters", config.ClusterName(name).FileName(), "declarations.json")) {
			t.Errorf("%s has no directory of its own", name)
		}
	}
	if beside, _ := os.ReadDir(filepath.Dir(state)); len(beside) != 1 {
		t.Errorf("something was written outside the state directory: %v", beside)
	}
}
