package access

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"rollcall/collector"
	"rollcall/internal/config"
	"rollcall/internal/connect/msk"
	"rollcall/internal/connect/security"
	"rollcall/internal/sim/mskmock"
	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/sasltest"
	"rollcall/internal/testkit/testtool"
)

func TestTheRouteThatAnswersIsKept(t *testing.T) {
	kafka, settings := serveIAM(t)
	reached, outOfReach := kafka.Addrs(), testtool.Addr(t)
	for _, keys := range [][2]string{{"SaslIam", "VpcConnectivitySaslIam"}, {"VpcConnectivitySaslIam", "SaslIam"}} {
		sasltest.AWS(t, mskmock.New(mskmock.Cluster{Bootstrap: map[string]string{
			"bootstrapBrokerString" + keys[0]: strings.Join(reached, ","), "bootstrapBrokerString" + keys[1]: outOfReach,
		}}))
		a, err := Open(nil, settings, onMSK, zerolog.Nop())
		testtool.Must(t, err)
		if e, err := a.Entrance(t.Context()); err != nil || !slices.Equal(e.Brokers, reached) {
			t.Errorf("by %s: %v, %v", keys[0], e.Brokers, err)
		}
		c := collector.New(collector.Config{Bootstrap: a.Bootstrap, Dialer: a.Dialer})
		if seen := c.Look(t.Context()); seen.Metadata == nil {
			t.Errorf("by %s: %+v", keys[0], seen)
		}
		c.Close()
	}
}

// Only the simulator is dialled: the first address just decides the login.
func TestAMultiVPCAddressBringsItsLogin(t *testing.T) {
	kafka, settings := serveIAM(t)
	sasltest.AWS(t, http.NotFoundHandler())
	t.Setenv("AWS_REGION", "eu-west-1")
	const host = "b-2.iam.orders.a1b2c3.c2.kafka.eu-west-1.amazonaws.com:14002"
	for _, test := range []struct {
		first   string
		cluster msk.Settings
		byIAM   bool
	}{{host, onMSK, true}, {host, msk.Settings{}, true}, {"b-2.iam.example.test:14002", msk.Settings{}, false}} {
		a, err := Open(config.Brokers{test.first}, settings, test.cluster, zerolog.Nop())
		testtool.Must(t, err)
		c := collector.New(collector.Config{Bootstrap: kafka.Addrs(), Dialer: a.Dialer})
		if seen := c.Observe(t.Context()); (seen.Metadata != nil) != test.byIAM {
			t.Errorf("%+v: %+v", test, seen.Trouble)
		}
		c.Close()
	}
}

// A hostRecorder answers in memory.
type hostRecorder struct{ host string }

func (h *hostRecorder) Do(r *http.Request) (*http.Response, error) {
	h.host = r.URL.Host
	return httptest.NewRecorder().Result(), nil
}

func TestTheDualStackSettingsTakeEffect(t *testing.T) {
	for _, test := range []struct{ variable, value, want string }{
		{"AWS_USE_DUALSTACK_ENDPOINT", "false", "kafka.eu-west-1.amazonaws.com"},
		{"AWS_USE_DUALSTACK_ENDPOINT", "true", "kafka-api.eu-west-1.api.aws"},
		{"AWS_CONFIG_FILE", certtest.File(t, "[default]\nuse_dualstack_endpoint = true\n"), "kafka-api.eu-west-1.api.aws"},
		{"AWS_ENDPOINT_URL_KAFKA", "https://kafka.test", "kafka.test"},
	} {
		sasltest.AWS(t, http.NotFoundHandler())
		t.Setenv("AWS_ENDPOINT_URL", "")
		t.Setenv(test.variable, test.value)
		cfg, err := security.Settings{}.AWSConfig("eu-west-1")
		testtool.Must(t, err)
		var asked hostRecorder
		cfg.HTTPClient = &asked
		_, _ = msk.NewAPI(mskmock.ARN, cfg).Describe(t.Context()) // the answer is empty
		if asked.host != test.want {
			t.Errorf("%s=%s: it asked %q, want %s", test.variable, test.value, asked.host, test.want)
		}
	}
}
