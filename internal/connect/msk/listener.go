package msk

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kafka"

	"rollcall/internal/connect/security"
)

// A Listener is one of MSK's ways in.
type Listener string

// The listeners.
const (
	IAM       Listener = "IAM"
	SCRAM     Listener = "SASL/SCRAM"
	TLS       Listener = "TLS"
	Plaintext Listener = "plaintext"
)

// Suitable lists the listeners that go with the user's settings, the best first.
func Suitable(c security.Choices) []Listener {
	switch {
	case c.Mechanism == security.AWSMSKIAM, c.Mechanism == security.OAuthBearer:
		return []Listener{IAM}
	case c.Mechanism != "", c.User:
		return []Listener{SCRAM}
	case c.TLS == security.Off:
		return []Listener{Plaintext}
	case c.Certificate, c.SASL == security.Off:
		return []Listener{TLS}
	case c.TLS == security.On:
		return []Listener{IAM, TLS}
	default:
		return []Listener{IAM, TLS, Plaintext}
	}
}

var (
	// With multi-VPC connectivity, each broker has a port of its own from 14001 on, and the host names the listener.
	multiVPC   = regexp.MustCompile(`(?i)^(?:b-\d+\.(iam|scram)\.)?.*:14\d{3}$`)
	amazonHost = regexp.MustCompile(`(?i)\.kafka(-serverless)?\.[a-z0-9-]+\.amazonaws\.com(\.cn)?\.?:\d+$`)
)

// IsBroker reports an address that is MSK's by its host name alone.
func IsBroker(address string) bool { return amazonHost.MatchString(address) }

// ListenerAt knows MSK's fixed ports, so that given brokers can be reached while the API is down.
func ListenerAt(address string) Listener {
	if match := multiVPC.FindStringSubmatch(address); match != nil {
		return cmp.Or(map[string]Listener{"iam": IAM, "scram": SCRAM}[strings.ToLower(match[1])], TLS)
	}
	switch _, port, _ := net.SplitHostPort(address); port {
	case "9098", "9198", "20098":
		return IAM
	case "9096", "9196", "20096":
		return SCRAM
	case "9094", "9194", "20094":
		return TLS
	}
	return Plaintext
}

// Complete fills in what the listener needs and the user has not chosen.
func (l Listener) Complete(s security.Settings, c security.Choices) security.Settings {
	if c.TLS == security.Unset && l != Plaintext {
		s.TLS = security.On
	}
	switch {
	case c.Mechanism != "" || c.SASL == security.Off:
	case l == SCRAM || c.User:
		s.Mechanism = security.ScramSHA512
	case l == IAM:
		s.Mechanism = security.AWSMSKIAM
	}
	return s
}

// Routes are the lists of a listener's addresses: private ones where there are any. A cluster with
// multi-VPC connectivity has two, and the API does not say which of them this VPC reaches.
type Routes []string

func routes(private, otherVPC, public, ipv6 *string) Routes {
	lists := aws.ToStringSlice([]*string{private, otherVPC})
	if cmp.Or(lists...) == "" {
		lists = []string{cmp.Or(aws.ToString(public), aws.ToString(ipv6))}
	}
	return slices.DeleteFunc(lists, func(list string) bool { return list == "" })
}

// Bootstrap gives the first of the wanted listeners that the cluster has, and its addresses.
func (a *API) Bootstrap(ctx context.Context, wanted []Listener) (Listener, Routes, error) {
	out, err := a.bootstrap(ctx, &kafka.GetBootstrapBrokersInput{ClusterArn: a.arn})
	if err != nil {
		return "", nil, explain("GetBootstrapBrokers", err)
	}
	offered := map[Listener]Routes{
		IAM: routes(out.BootstrapBrokerStringSaslIam, out.BootstrapBrokerStringVpcConnectivitySaslIam,
			out.BootstrapBrokerStringPublicSaslIam, out.BootstrapBrokerStringSaslIamIpv6),
		SCRAM: routes(out.BootstrapBrokerStringSaslScram, out.BootstrapBrokerStringVpcConnectivitySaslScram,
			out.BootstrapBrokerStringPublicSaslScram, out.BootstrapBrokerStringSaslScramIpv6),
		TLS: routes(out.BootstrapBrokerStringTls, out.BootstrapBrokerStringVpcConnectivityTls,
			out.BootstrapBrokerStringPublicTls, out.BootstrapBrokerStringTlsIpv6),
		Plaintext: routes(out.BootstrapBrokerString, nil, nil, out.BootstrapBrokerStringIpv6),
	}
	has := func(l Listener) bool { return len(offered[l]) > 0 }
	if i := slices.IndexFunc(wanted, has); i >= 0 {
		return wanted[i], offered[wanted[i]], nil
	}
	var others []string
	for _, l := range []Listener{IAM, SCRAM, TLS, Plaintext} {
		if has(l) {
			others = append(others, string(l))
		}
	}
	fix := "change the SASL and TLS settings to match"
	switch {
	case len(others) == 0:
		fix = "wait until it has been created"
	case has(SCRAM):
		fix = "for SCRAM, set ROLLCALL_SASL_USERNAME and ROLLCALL_SASL_PASSWORD"
	}
	return "", nil, fmt.Errorf("the MSK cluster has no %s listener (it has: %s): %s", wanted[0], cmp.Or(strings.Join(others, ", "), "none"), fix)
}
