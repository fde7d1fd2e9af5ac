package doctor

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/sim"
	"rollcall/internal/sim/mskmock"
	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/observetest"
	"rollcall/internal/testkit/sasltest"
	"rollcall/internal/testkit/testtool"
)

// TLS, SASL and ACLs are examined on real brokers, in test/security.

func serve(t *testing.T, spec sim.Spec) *sim.Server {
	t.Helper()
	server, err := sim.Serve(sim.New(spec), sim.Options{})
	testtool.Must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return server
}

// wantLines wants that many problems, and a line to match each pattern.
func wantLines(t *testing.T, found Findings, problems int, patterns ...string) {
	t.Helper()
	var printed strings.Builder
	testtool.Must(t, found.Print(&printed))
	if found.Problems() != problems {
		t.Errorf("want %d problems:\n%s", problems, &printed)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + strings.ReplaceAll(pattern, " ", " +")).MatchString(printed.String()) {
			t.Errorf("no line matches %q:\n%s", pattern, &printed)
		}
	}
}

func TestClusters(t *testing.T) {
	orders := []sim.Topic{{Name: "orders", Partitions: 3}}
	for name, test := range map[string]struct {
		spec     sim.Spec
		fault    func(*sim.Server)
		problems int
		lines    []string
	}{
		"sound":     {spec: sim.Spec{Topics: orders}, lines: []string{"ok broker 3 127.0.0.1:.* TCP, plaintext$", "ok topics 1 topic on 3 brokers", "ok quorum", "All is well"}},
		"ZooKeeper": {spec: sim.Spec{Topics: orders, ZooKeeper: true}, lines: []string{"ok log_dirs"}},
		"empty":     {lines: []string{"note topics the cluster has none yet"}},
		"hidden topics": {
			spec:     sim.Spec{Topics: append([]sim.Topic{{Name: "payroll", Hidden: true}}, orders...)},
			problems: 1, lines: []string{"FAIL topics 1 topic hidden .* grant Describe"},
		},
		"a permission is missing": {
			spec: sim.Spec{Topics: orders}, fault: func(s *sim.Server) { s.Deny(kmsg.DescribeConfigs) },
			problems: 1, lines: []string{"FAIL topic_configs denied.* grant DescribeConfigs", "1 problem to fix"},
		},
		"groups are denied": {
			spec: sim.Spec{Topics: orders}, fault: func(s *sim.Server) { s.Deny(kmsg.DescribeGroups, kmsg.ListGroups) },
			lines: []string{"note groups denied.* grant Describe on groups", "All is well"},
		},
		"an address leads to another broker": {
			spec: sim.Spec{Topics: orders}, fault: func(s *sim.Server) { s.Do(func(c *sim.Cluster) { c.Misdirect(2, 3) }) },
			problems: 1, lines: []string{"FAIL broker 2 .* leads to another broker"},
		},
		"a coordinator cannot load": {
			spec:     sim.Spec{Topics: append([]sim.Topic{{Name: sim.OffsetsTopic, Partitions: 6}}, orders...)},
			fault:    func(s *sim.Server) { s.Do(func(c *sim.Cluster) { c.FailCoordinator(2) }) },
			problems: 1, lines: []string{"FAIL broker 2 .* cannot commit"},
		},
		"ISRs are not reported": {
			spec:     sim.Spec{Topics: orders, ClusterID: "redpanda.1", KeepISR: true},
			problems: 1, lines: []string{"FAIL isr_not_reported .* nothing is suppressed"},
		},
		"a request is not offered": {
			spec: sim.Spec{Topics: orders}, fault: func(s *sim.Server) { s.Withdraw(kmsg.DescribeLogDirs) },
			lines: []string{"note log_dirs this cluster does not offer it"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			kafka := serve(t, test.spec)
			if test.fault != nil {
				test.fault(kafka)
			}
			wantLines(t, Examine(t.Context(), map[string]string{"ROLLCALL_BROKERS": kafka.Addr(1)}), test.problems, test.lines...)
		})
	}
}

func TestBadSettingsAreAFinding(t *testing.T) {
	wantLines(t, Examine(t.Context(), map[string]string{}), 1, "FAIL settings ROLLCALL_BROKERS is not set")
	wantLines(t, Examine(t.Context(), map[string]string{"ROLLCALL_SASL_MECHANISM": "md5"}), 1, "FAIL settings ROLLCALL_SASL_MECHANISM")
}

func TestMSK(t *testing.T) {
	kafka := serve(t, sim.Spec{Topics: sim.Topics(3)})
	kafka.Deny(kmsg.ListPartitionReassignments)
	api := mskmock.New(mskmock.Cluster{Express: true, Rebalancing: true, Bootstrap: map[string]string{"bootstrapBrokerString": kafka.Addr(2)}})
	api.Begin("BROKER_UPDATE")
	sasltest.AWS(t, api)
	examine := func() Findings {
		return Examine(t.Context(), map[string]string{"ROLLCALL_MSK_CLUSTER_ARN": mskmock.ARN})
	}
	wantLines(t, examine(), 0, "ok MSK API ACTIVE, Express brokers, open operation: BROKER_UPDATE", "ok broker 1", "note reassignments refused")

	api.Fail(http.StatusForbidden, mskmock.ListOperations, mskmock.GetBootstrap)
	wantLines(t, examine(), 2, "FAIL MSK API .* allow them kafka:ListClusterOperationsV2", "FAIL bootstrap .* allow them kafka:GetBootstrapBrokers")
}

func TestOnlyAnAddressOutOfReachIsBlamedOnTheAdvertisement(t *testing.T) {
	failure := func(cause detector.Cause) error {
		return &collector.DialError{Trouble: detector.Trouble{Cause: cause, Detail: "trouble with " + string(cause)}}
	}
	wantLines(t, visits{
		{subject: "broker 1", address: "kafka-1.internal:9092", advertised: true, err: failure(detector.CauseDNS)},
		{subject: "broker 2", advertised: true, err: failure(detector.CauseTLS)},
		{subject: "bootstrap", err: errors.New("a\x1b[2J\nb")},
	}.findings(), 3,
		"FAIL broker 1 its advertised address cannot be reached: trouble with dns; if kafka-1.internal:9092 .* advertised.listeners$",
		"FAIL broker 2 trouble with tls$", `FAIL bootstrap a[^\x1b\n]*b$`)
}

func TestACertificateNearItsEndIsNotedOnce(t *testing.T) {
	cert := certtest.NewCA(t, "CA").Issue(t, certtest.Spec{Name: "rollcall", Expires: time.Now().Add(expiryNotice - time.Hour)})
	own := cert.TLS()
	own.Leaf = cert.Cert
	v := visit{subject: "broker 1", address: "kafka:9093"}
	v.session.Certificate = &own
	found := visits{v, v}.findings()
	wantLines(t, found, 0, "ok broker 1 kafka:9093: DNS, TCP", "warn certificate CN=rollcall is good only until", "rollcall can watch this cluster, but has 1 warning")
	if len(found) != 3 {
		t.Errorf("%v", found)
	}
}

func TestWhatClientsWouldMeetIsAProblem(t *testing.T) {
	failing := func(id detector.BrokerID, err string) detector.Attempt {
		return detector.Attempt{Broker: id, Waited: 3 * time.Second, Pending: true, Error: err}
	}
	seen := detector.Observation{
		Probes:        []detector.Probe{{Broker: 1, Mismatch: detector.OtherBroker}, {Broker: 2, Mismatch: detector.OtherQuorum}, {Broker: 3}},
		Dials:         []detector.Dial{{Attempt: failing(3, "tls")}, {Attempt: failing(4, "tls")}, {Attempt: detector.Attempt{Broker: 5, Error: "timeout"}}},
		Coordinators:  []detector.Attempt{failing(5, "NOT_COORDINATOR"), {Broker: 6}},
		ZooKeeperWait: 9 * time.Second,
		StuckWrites:   []detector.StuckWrite{{Partition: detector.PartitionID{Topic: "orders"}}},
	}
	wantLines(t, examineClients(seen, Findings{{Fail, "broker 4", "told already"}}), 5,
		"FAIL broker 1 .* leads to another broker", "FAIL broker 2 .* another controller quorum", `FAIL broker 3 new connections fail \(tls\)`,
		"FAIL broker 5 .* cannot commit .NOT_COORDINATOR", "FAIL ZooKeeper .* for 9s", "warn writes stuck on 1 partition.* orders")
}

func TestNotAllIsWellDuringAnIncident(t *testing.T) {
	cluster := observetest.New("alpha", 3, 1, 3)
	cluster.Stop(2)
	cluster.Stop(3)
	wantLines(t, examineVerdict(cluster.Observe(), detector.DefaultConfig()), 0, "warn under_min_isr partitions are under min ISR", "rollcall can watch")
}

func TestAFileWithoutAProtocolIsPointedOut(t *testing.T) {
	server := serve(t, sim.Spec{Brokers: 1})
	server.Intercept((&sasltest.Gate{Mechanism: "PLAIN"}).Intercept)
	file := certtest.File(t, "sasl.jaas.config=PlainLoginModule required username=a password=b;")
	found := Examine(t.Context(), map[string]string{"ROLLCALL_BROKERS": server.Addr(1), "ROLLCALL_CLIENT_PROPERTIES": file})
	wantLines(t, found, 0, "warn settings .* no security.protocol, .* rollcall uses SASL_PLAINTEXT", "ok broker 1 .* SASL PLAIN")
}
