//go:build deploy

package deploy_test

import (
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net"
	"net/http/httptest"
	"testing"

	"rollcall/internal/sim"
	"rollcall/internal/sim/mskmock"
	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/rollcalltest"
)

const scramPassword = "a password of Strimzi's making"

// A pki has Strimzi's authorities: one for brokers, its successor, and one for users.
type pki struct{ cluster, next, clients, user certtest.Pair }

func newPKI(t *testing.T) pki {
	t.Helper()
	p := pki{cluster: certtest.NewCA(t, "cluster-ca"), next: certtest.NewCA(t, "cluster-ca v1"), clients: certtest.NewCA(t, "clients-ca")}
	p.user = p.clients.Issue(t, certtest.Spec{Name: "rollcall"})
	return p
}

// secrets are those that the variants name. Strimzi's are as they stand while it replaces the
// cluster's CA, so neither ca.crt is the one that signed the brokers.
func (p pki) secrets() map[string]files {
	return map[string]files{
		"my-cluster-cluster-ca-cert": {"ca.crt": p.next.CertPEM(), "ca-2026-03-14T03-15-00Z.crt": p.cluster.CertPEM(), "ca.p12": "\x30\x00", "ca.password": "changeit"},
		"rollcall":                   {"ca.crt": p.clients.CertPEM(), "user.crt": p.user.CertPEM(), "user.key": p.user.KeyPEM(), "password": scramPassword},
		"certificates":               {"ca.crt": p.cluster.CertPEM(), "tls.crt": p.user.CertPEM(), "tls.key": p.user.KeyPEM()},
	}
}

// simulate serves brokers that insist on a user's certificate.
func (p pki) simulate(t *testing.T) (brokers string) {
	t.Helper()
	return simulate(t, p.mutualTLS(t))
}

func (p pki) mutualTLS(t *testing.T) sim.Options {
	t.Helper()
	config := &tls.Config{Certificates: []tls.Certificate{p.cluster.Broker(t).TLS()}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	config.ClientCAs.AddCert(p.clients.Cert)
	return sim.Options{Wrap: func(_ int32, l net.Listener) net.Listener { return tls.NewListener(l, config) }}
}

func TestChartWithMutualTLS(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	for variant, name := range map[string]string{"strimzi-tls": "kafka/my-cluster", "everything": "orders"} {
		chartLaunch(t, variant, p.secrets()).start(t, p.simulate(t)).awaitWatching(t, name)
	}
}

func TestChartNamesStrimzisListeners(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{
		"strimzi.tls=true":   "my-cluster-kafka-bootstrap.kafka.svc:9093",
		"strimzi.tls=false":  "my-cluster-kafka-bootstrap.kafka.svc:9092",
		"brokers=other:9094": "other:9094",
	} {
		p := render(t, "strimzi-scram", "--set="+flag).pod(t)
		env := launchOf(t, p, p.Containers[0], newPKI(t).secrets()).env
		if env["ROLLCALL_BROKERS"] != want || (env["ROLLCALL_TLS_CA_FILE"] == "") != (flag == "strimzi.tls=false") {
			t.Errorf("with %s, the settings are %v", flag, env)
		}
	}
}

func TestChartFollowsTheUserOperatorsPrefix(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	secrets := p.secrets()
	secrets["kafka-rollcall"] = secrets["rollcall"]
	delete(secrets, "rollcall")
	chartLaunch(t, "strimzi-tls", secrets, "--set=strimzi.secretPrefix=kafka-").start(t, p.simulate(t)).awaitWatching(t, "kafka/my-cluster")
	if user := chartLaunch(t, "strimzi-scram", secrets, "--set=strimzi.secretPrefix=kafka-").env["ROLLCALL_SASL_USERNAME"]; user != "rollcall" {
		t.Errorf("the user is %q: only its Secret has the prefix", user)
	}
}

func TestChartWithClientPropertiesAndAPassword(t *testing.T) {
	t.Parallel()
	p := render(t, "properties").pod(t)
	c := p.Containers[0]
	i := launchOf(t, p, c, map[string]files{
		"kafka-client": {"client.properties": "bootstrap.servers=" + simulate(t, sim.Options{})},
		"web":          {"web.yml": "basic_auth_users: {prometheus: $2a$04$abcdefghijklmnopqrstuuAbcdefghijklmnopqrstuvwxyz01234}"},
	}).start(t, "")
	i.wantHealthy(t, c.Liveness.Exec.Command)
	i.awaitState(t)
}

func TestChartWithMSK(t *testing.T) {
	t.Parallel()
	role := render(t, "msk").first(t, "ServiceAccount").Metadata.Annotations["eks.amazonaws.com/role-arn"]
	if want := "arn:aws:iam::123456789012:role/rollcall"; role != want {
		t.Errorf("the role is %q, want %q", role, want)
	}

	api := httptest.NewServer(mskmock.New(mskmock.Cluster{Bootstrap: map[string]string{"bootstrapBrokerString": simulate(t, sim.Options{})}}))
	t.Cleanup(api.Close)
	l := chartLaunch(t, "msk", nil)
	maps.Copy(l.env, rollcalltest.Settings{"AWS_ENDPOINT_URL": api.URL, "AWS_ACCESS_KEY_ID": "AKIDEXAMPLE", "AWS_SECRET_ACCESS_KEY": "made up"})
	l.start(t, "").awaitWatching(t, "orders")
}
