package msk

import (
	"strings"
	"testing"

	"rollcall/internal/connect/security"
	"rollcall/internal/sim/mskmock"
	"rollcall/internal/testkit/testtool"
)

func offering(suffixes ...string) *API {
	cluster := mskmock.Cluster{Bootstrap: map[string]string{}}
	for _, suffix := range suffixes {
		cluster.Bootstrap["bootstrapBrokerString"+suffix] = "at" + suffix
	}
	return NewAPI(mskmock.ARN, mskmock.New(cluster).Config())
}

func TestTheListenerSuitsTheSettings(t *testing.T) {
	every := offering("", "Tls", "SaslScram", "SaslIam", "PublicSaslIam")
	iam := security.Settings{TLS: security.On, Mechanism: security.AWSMSKIAM}
	for _, test := range []struct {
		api     *API
		choices security.Choices
		address string
		added   security.Settings
	}{
		{every, security.Choices{}, "atSaslIam", iam},
		{offering("PublicSaslIam"), security.Choices{}, "atPublicSaslIam", iam},
		{offering("VpcConnectivitySaslIam", "PublicSaslIam"), security.Choices{}, "atVpcConnectivitySaslIam", iam},
		{offering("SaslIam", "VpcConnectivitySaslIam"), security.Choices{}, "atSaslIam atVpcConnectivitySaslIam", iam},
		{offering("VpcConnectivityTls"), security.Choices{}, "atVpcConnectivityTls", security.Settings{TLS: security.On}},
		{offering("VpcConnectivitySaslScram"), security.Choices{User: true}, "atVpcConnectivitySaslScram", security.Settings{TLS: security.On, Mechanism: security.ScramSHA512}},
		{offering("", "Tls"), security.Choices{}, "atTls", security.Settings{TLS: security.On}},
		{offering(""), security.Choices{}, "at", security.Settings{}},
		{every, security.Choices{User: true}, "atSaslScram", security.Settings{TLS: security.On, Mechanism: security.ScramSHA512}},
		{every, security.Choices{TLS: security.On, Certificate: true}, "atTls", security.Settings{}},
		{every, security.Choices{TLS: security.On, SASL: security.Off}, "atTls", security.Settings{}},
		{every, security.Choices{TLS: security.Off}, "at", security.Settings{}},
	} {
		listener, routes, err := test.api.Bootstrap(t.Context(), Suitable(test.choices))
		testtool.Must(t, err)
		address := strings.Join(routes, " ")
		if added := listener.Complete(security.Settings{}, test.choices); address != test.address || added != test.added {
			t.Errorf("%+v: %s with %+v", test.choices, address, added)
		}
	}
}

func TestAnUnsuitableListenerIsNotTried(t *testing.T) {
	_, _, err := offering("SaslScram").Bootstrap(t.Context(), Suitable(security.Choices{}))
	wantError(t, err, "(it has: SASL/SCRAM): for SCRAM, set ROLLCALL_SASL_USERNAME")
	_, _, err = offering("").Bootstrap(t.Context(), Suitable(security.Choices{TLS: security.On}))
	wantError(t, err, "(it has: plaintext)")
	_, _, err = offering().Bootstrap(t.Context(), Suitable(security.Choices{}))
	wantError(t, err, "wait until it has been created")
}

func TestGivenBrokersAreKnownByTheirPort(t *testing.T) {
	for address, want := range map[string]Listener{
		"b:9098": IAM, "b:9198": IAM, "b:9096": SCRAM, "[::1]:20094": TLS, "b:9092": Plaintext, "b:443": Plaintext,
		"b-1.iam.orders.test:14001": IAM, "B-12.IAM.orders.test:14100": IAM, "b-2.scram.orders.test:14002": SCRAM, "b-3.tls.iam.test:14003": TLS,
		"kafka.test:14001": TLS, "b-1.iam.named-so.test:9092": Plaintext, "b-1.iam.named-so.test:9096": SCRAM, "b:1400": Plaintext,
	} {
		if got := ListenerAt(address); got != want {
			t.Errorf("%s: %s", address, got)
		}
	}
}
