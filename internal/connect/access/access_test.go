package access

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/config"
	"rollcall/internal/connect/msk"
	"rollcall/internal/connect/security"
	"rollcall/internal/sim"
	"rollcall/internal/sim/mskmock"
	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/sasltest"
	"rollcall/internal/testkit/testtool"
)

var onMSK = msk.Settings{ClusterARN: mskmock.ARN}

func serve(t *testing.T, options sim.Options) *sim.Server {
	t.Helper()
	server, err := sim.Serve(sim.New(sim.Spec{Topics: sim.Topics(3)}), options)
	testtool.Must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("%v, want %q", err, phrase)
	}
}

func TestBrokersComeFromTheSettingThenTheFileThenMSK(t *testing.T) {
	api := mskmock.New(mskmock.Cluster{})
	sasltest.AWS(t, api)
	file := security.Settings{ClientProperties: certtest.File(t, "bootstrap.servers=SASL_SSL://a:1, b:2")}
	for want, given := range map[string]struct {
		brokers  config.Brokers
		settings security.Settings
	}{"c:3": {config.Brokers{"c:3"}, file}, "a:1 b:2": {nil, file}, mskmock.ARN: {}} {
		a, err := Open(given.brokers, given.settings, onMSK, zerolog.Nop())
		testtool.Must(t, err)
		if got := strings.Join(a.Bootstrap, " "); got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
	if calls := api.Calls(mskmock.GetBootstrap); calls > 0 {
		t.Errorf("start-up made %d calls to the API", calls)
	}
}

func TestBadSettingsStopStartUp(t *testing.T) {
	sasltest.AWS(t, http.NotFoundHandler())
	for _, test := range []struct {
		settings security.Settings
		cluster  msk.Settings
		want     string
	}{
		{want: "ROLLCALL_BROKERS is not set"},
		{settings: security.Settings{ClientProperties: certtest.File(t, "bootstrap.servers=kafka:port")}, want: "bootstrap.servers"},
		{security.Settings{Username: "alice"}, onMSK, "SCRAM-SHA-512 needs ROLLCALL_SASL_PASSWORD"},
		{security.Settings{AWSRoleARN: "watcher"}, onMSK, "ROLLCALL_AWS_ROLE_ARN"},
	} {
		_, err := Open(nil, test.settings, test.cluster, zerolog.Nop())
		wantError(t, err, test.want)
	}
}

// serveIAM's settings name a CA only because the test's is not Amazon's.
func serveIAM(t *testing.T) (*sim.Server, security.Settings) {
	ca := certtest.NewCA(t, "CA")
	secure := &tls.Config{Certificates: []tls.Certificate{ca.Broker(t).TLS()}}
	kafka := serve(t, sim.Options{Wrap: func(_ int32, l net.Listener) net.Listener { return tls.NewListener(l, secure) }})
	gate := &sasltest.Gate{Mechanism: "AWS_MSK_IAM", Judge: func(payload string) error {
		if !strings.Contains(payload, sasltest.AccessKey) || !strings.Contains(payload, "/eu-west-1/kafka-cluster/") {
			return errors.New("Access denied")
		}
		return nil
	}}
	kafka.Intercept(gate.Intercept)
	return kafka, security.Settings{TLSCAFile: certtest.File(t, ca.CertPEM())}
}

func TestTheARNIsEnough(t *testing.T) {
	kafka, settings := serveIAM(t)
	beingPatched := testtool.Addr(t)
	sasltest.AWS(t, mskmock.New(mskmock.Cluster{Bootstrap: map[string]string{"bootstrapBrokerStringSaslIam": beingPatched + "," + kafka.Addr(2)}}))

	a, err := Open(nil, settings, onMSK, zerolog.Nop())
	testtool.Must(t, err)
	c := collector.New(collector.Config{Bootstrap: a.Bootstrap, Dialer: a.Dialer})
	defer c.Close()
	if seen := c.Look(t.Context()); seen.Metadata == nil || len(seen.Metadata.Brokers) != 3 || len(seen.Probes) != 3 {
		t.Errorf("%+v", seen)
	}
	var o detector.Observation
	if a.MSK.Look(t.Context()).Fill(&o); o.MSK == nil || o.MSK.State != "ACTIVE" {
		t.Errorf("%+v", o.MSK)
	}
}
