//go:build fleet

// Package fleet_test runs the real binary on a file of clusters.
package fleet_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/kafkatest"
	"rollcall/internal/testkit/promtest"
	. "rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/sasltest"
	"rollcall/internal/testkit/testtool"
	"rollcall/test/notify/receivertest"
)

const patience = 3 * time.Minute

func simulate(t *testing.T, name string) *sim.Server {
	server, err := sim.Serve(sim.New(sim.Spec{ClusterID: name, Topics: sim.Topics(60)}), sim.Options{})
	testtool.Must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func entry(name, brokers string, more ...string) string {
	return fmt.Sprintf("  - name: %s\n    %s\n", name, strings.Join(append(more, "brokers: "+brokers), "\n    "))
}

func brokers(s *sim.Server) string { return strings.Join(s.Addrs(), ",") }

func write(t *testing.T, path, content string) {
	testtool.Must(t, os.WriteFile(path, []byte(content), 0o600))
}

func healthy(cluster string) Condition {
	return Metric("rollcall_verdict", "kafka_cluster", cluster, "verdict", "healthy").Is(1)
}

func blind(cluster, cause string) Condition {
	return Metric("rollcall_blind", "kafka_cluster", cluster, "cause", cause).Is(1)
}

func suppressing(cluster string) Condition {
	return Metric("rollcall_suppress", "kafka_cluster", cluster).Is(1)
}

// flood answers every connection with bytes that never end.
func flood(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testtool.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				for chunk := bytes.Repeat([]byte{0x7f}, 1<<16); ; {
					if _, err := conn.Write(chunk); err != nil {
						return
					}
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func TestFleetKeepsEachClustersTroubleToItself(t *testing.T) {
	t.Parallel()
	dir, pagerDuty := t.TempDir(), receivertest.NewPagerDuty()
	pagerDuty.Listen(t)
	rolled, broken, hung, guarded := simulate(t, "rolled"), simulate(t, "broken"), simulate(t, "hung"), simulate(t, "guarded")
	guarded.Intercept((&sasltest.Gate{Mechanism: "PLAIN"}).Intercept)
	hung.Do(func(c *sim.Cluster) { c.Freeze(1); c.Freeze(2); c.Freeze(3) })
	receiver := []string{"pagerduty_key: " + receivertest.PagerDutyKey, "pagerduty_url: " + pagerDuty.URL}
	file := filepath.Join(dir, "clusters.yml")
	write(t, file, "clusters:\n"+entry("rolled", brokers(rolled))+entry("broken", brokers(broken), "labels: {team: payments}")+
		entry("hung", brokers(hung))+entry("flooding", flood(t))+entry("quiet", brokers(simulate(t, "quiet")))+
		entry("no-login", "null", append(receiver, "client_properties: guarded.properties")...)+
		entry("no-slack", brokers(simulate(t, "no-slack")), append(receiver, "slack_url_file: slack")...))
	d := Serve(t, Settings{"ROLLCALL_CLUSTERS_FILE": file})
	alertmanager := promtest.StartAlertmanager(t, "../../rules/alertmanager.yml")
	rules, _ := filepath.Abs("../../rules/rollcall.rules.yml")
	prometheus := promtest.StartPrometheus(t, promtest.Options{
		RuleFiles: []string{rules}, Alertmanager: alertmanager,
		Jobs: []promtest.Job{{Name: "rollcall", Groups: []promtest.Group{{Targets: []string{d.Addr}}}}},
	})
	seen := d.Eventually(t, time.Now(), patience, healthy("rolled"), healthy("broken"), healthy("quiet"),
		blind("hung", "timeout"), blind("flooding", "protocol"), blind("no-login", "settings"), blind("no-slack", "settings"))

	stopped := time.Now()
	rolled.Do(func(c *sim.Cluster) { c.Stop(1) })
	broken.Do(func(c *sim.Cluster) { c.Stop(1); c.Stop(2) })
	noticed := d.Eventually(t, stopped, patience, suppressing("rolled"))
	t.Logf("beside four clusters in trouble, a restart was seen after %v", noticed.Sub(stopped))
	alertmanager.Await(t, patience, promtest.Filter{Status: promtest.Firing, Labels: promtest.Labels{"alertname": "KafkaIncident", "kafka_cluster": "broken"}})
	for _, name := range []string{"hung", "flooding", "no-login", "no-slack"} {
		alertmanager.Await(t, 2*patience, promtest.Filter{Status: promtest.Firing, Labels: promtest.Labels{"alertname": "RollcallBlind", "kafka_cluster": name}})
	}
	awaitStates := func(want string) {
		testtool.Await(t, patience, "PagerDuty", func() error {
			if got := pagerDuty.States(); !slices.Equal(got, []string{want, want}) {
				return fmt.Errorf("it has %q", got)
			}
			return nil
		})
	}
	awaitStates("RollcallBlind open")

	slack := receivertest.NewSlack()
	slack.Listen(t)
	write(t, filepath.Join(dir, "slack"), slack.URL)
	write(t, filepath.Join(dir, "guarded.properties"), "bootstrap.servers="+brokers(guarded)+"\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"+
		`sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="me" password="hunter2";`)
	d.Eventually(t, time.Now(), patience, healthy("no-login"), healthy("no-slack"))
	awaitStates("RollcallBlind resolved")

	d.Always(t, seen, healthy("quiet"))
	d.Always(t, noticed, suppressing("rolled"))
	for _, name := range []string{"quiet", "rolled"} {
		if sent := alertmanager.Sent().Like(promtest.Filter{Labels: promtest.Labels{"kafka_cluster": name}}); len(sent) > 0 {
			t.Errorf("someone was told of %s:\n%v", name, sent)
		}
	}
	prometheus.WantSoundRules(t)
	if strings.Contains(d.Log(), "hunter2") || strings.Contains(d.Log(), receivertest.PagerDutyKey) {
		t.Error("a secret was logged")
	}
}

// A file that ends within a line is taken only when SIGHUP says so, which shows that the signal did it.
func TestFleetReloadsOnSIGHUP(t *testing.T) {
	t.Parallel()
	file, address, kafka := filepath.Join(t.TempDir(), "clusters.yml"), testtool.Addr(t), simulate(t, "a")
	content := "clusters:\n  - brokers: " + brokers(kafka) + "\n    name: orders-old\n"
	write(t, file, content)
	process := testtool.NewProcess(t, "rollcall", 40)
	process.Start(t, Command(t, Settings{"ROLLCALL_CLUSTERS_FILE": file, "ROLLCALL_LISTEN": address}, "serve"))
	await := func(series string) {
		testtool.Await(t, patience, series, func() error {
			response, err := http.Get("http://" + address + "/metrics")
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), series) {
				return fmt.Errorf("not in the scrape")
			}
			return nil
		})
	}
	await(`rollcall_up{kafka_cluster="orders-old"} 1`)
	write(t, file, strings.TrimSuffix(content, "-old\n"))
	await(`rollcall_config_last_reload_successful{kafka_cluster="orders-old"} 0`)
	process.Signal(t, syscall.SIGHUP)
	await(`rollcall_up{kafka_cluster="orders"} 1`)
	if code := process.Stop(t); code != 0 {
		t.Errorf("exit %d", code)
	}
}

func TestFleetTakesInARealClusterInMidRestart(t *testing.T) {
	t.Parallel()
	Binary(t) // what is slow comes before the cluster's slot is taken
	kafka := kafkatest.Start(t, kafkatest.Options{})
	kafka.CreateTopic(t, kafkatest.Topic{Name: "orders", Replicas: kafkatest.Spread(3, 1, 2, 3), MinISR: 2})
	state, file := t.TempDir(), filepath.Join(t.TempDir(), "clusters.yml")
	d := Serve(t, Settings{"ROLLCALL_BROKERS": kafka.Bootstrap(), "ROLLCALL_CLUSTER_NAME": "real", "ROLLCALL_STATE_DIR": state, "ROLLCALL_ADMIN_TOKEN": "token"})
	d.Eventually(t, time.Now(), patience, healthy("real"))
	restarting := All(suppressing("real"), Metric("rollcall_reason", "kafka_cluster", "real", "reason", "broker_restarting").Is(1))
	d.Eventually(t, kafka.Broker(1).Stop(t), patience, restarting)
	if result := Run(t, d.Settings, "maintenance", "start", "--daemon", "http://"+d.Addr, "--broker", "1", "--for", "1h"); result.ExitCode != 0 {
		t.Fatal(result)
	}
	declared := Metric("rollcall_maintenance_end_timestamp_seconds", "kafka_cluster", "real").Present()

	d.Stop(t)
	write(t, file, "clusters:\n"+entry("real", kafka.Bootstrap()))
	d.Settings["ROLLCALL_CLUSTERS_FILE"] = file
	moved := d.Eventually(t, d.Start(t), patience, restarting, declared)

	hung := simulate(t, "hung")
	hung.Do(func(c *sim.Cluster) { c.Freeze(1); c.Freeze(2); c.Freeze(3) })
	write(t, file, "clusters:\n"+entry("hung", brokers(hung))+entry("simulated", brokers(simulate(t, "simulated")))+entry("real", kafka.Bootstrap(), "restart_budget: 30m"))
	d.Eventually(t, time.Now(), patience, healthy("simulated"), blind("hung", "timeout"))
	d.Always(t, moved, restarting, declared)

	d.Stop(t)
	again := d.Eventually(t, d.Start(t), patience, restarting, declared)
	d.Eventually(t, kafka.Broker(1).Start(t), patience, healthy("real"))
	d.Always(t, again, suppressing("real"))
	d.Never(t, again, suppressing("simulated"))
	if _, events := d.Get(t, "/clusters/real/api/v1/events"); strings.Count(events, `"kind":"restart"`) != 1 {
		t.Errorf("not one restart: %s", events)
	}
	result := Run(t, d.Settings, "status", "--all")
	if t.Log(result); result.ExitCode != 2 || !strings.Contains(result.Stdout, "3 clusters. Exit status 2: hung.") {
		t.Error("status --all does not single out the hung cluster")
	}
}

func TestFleetDoesNotMissAClusterThatWasRemovedWhileItWasDown(t *testing.T) {
	t.Parallel()
	file, kept := filepath.Join(t.TempDir(), "clusters.yml"), "clusters:\n"+entry("kept", brokers(simulate(t, "kept")))
	write(t, file, kept+entry("removed", brokers(simulate(t, "removed"))))
	d := Serve(t, Settings{"ROLLCALL_CLUSTERS_FILE": file, "ROLLCALL_STATE_DIR": t.TempDir()})
	prometheus := promtest.StartPrometheus(t, promtest.Options{
		RuleFiles: []string{promtest.Shipped(t, "rollcall.rules.yml")},
		Jobs:      []promtest.Job{{Name: "rollcall", Groups: []promtest.Group{{Targets: []string{d.Addr}}}}},
	})
	const remembered, missed = `count(kafka_cluster:rollcall_scraped:timestamp > 0)`, `ALERTS{alertname="RollcallBlind"}`
	prometheus.Await(t, patience, remembered+" == 2")
	d.Stop(t)
	prometheus.Await(t, patience, "count("+missed+") == 2")
	write(t, file, kept)
	d.Start(t)
	prometheus.Await(t, patience, remembered+" == 1 unless on () "+missed)
	prometheus.WantSoundRules(t)
}
