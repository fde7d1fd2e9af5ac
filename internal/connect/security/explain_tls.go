package security

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"rollcall/collector"
	"rollcall/detector"
)

// The alerts that are a judgement. Others, such as user_canceled, come from a broker that is closing.
//
//nolint:errname // named as in the TLS specification
const (
	alertHandshakeFailure       tls.AlertError = 40
	alertBadCertificate         tls.AlertError = 42
	alertUnsupportedCertificate tls.AlertError = 43
	alertCertificateRevoked     tls.AlertError = 44
	alertCertificateExpired     tls.AlertError = 45
	alertCertificateUnknown     tls.AlertError = 46
	alertUnknownCA              tls.AlertError = 48
	alertProtocolVersion        tls.AlertError = 70
	alertInsufficientSecurity   tls.AlertError = 71
	alertUnrecognizedName       tls.AlertError = 112
	alertCertificateRequired    tls.AlertError = 116
)

// alerted compares words, since crypto/tls does not export the type of a received alert.
func alerted(err error, alerts ...tls.AlertError) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error" && slices.ContainsFunc(alerts, func(a tls.AlertError) bool { return a.Error() == op.Err.Error() })
}

func (a *attempt) explainTLS(ctx context.Context, err error) error {
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return a.badBrokerCertificate(bad)
	}
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch asked := a.handshake.request != nil; {
	case asked && alerted(err, alertHandshakeFailure, alertBadCertificate, alertUnsupportedCertificate, alertCertificateRevoked,
		alertCertificateExpired, alertCertificateUnknown, alertUnknownCA, alertCertificateRequired):
		return a.badClientCertificate(err)
	case asked && hungUp(err) && a.hangsUpOnOurCertificateAgain(ctx):
		return a.badClientCertificate(err)
	case alerted(err, alertUnrecognizedName):
		return a.fail(detector.CauseTLS, err, "%s does not serve TLS under that name: use the broker's own name, or set ROLLCALL_TLS_SERVER_NAME", a.address)
	case alerted(err, alertHandshakeFailure, alertProtocolVersion, alertInsufficientSecurity):
		return a.fail(detector.CauseTLS, err, "%s refused the TLS handshake (%s): it must have a key store, and offer TLS 1.2 or 1.3 with forward secrecy", a.address, innermost(err))
	case a.session.TLS == nil && (notTLS || hungUp(err)):
		return a.explainNoHandshake(ctx, err, notTLS)
	case a.session.TLS == nil && strings.HasPrefix(err.Error(), "tls: "): // our side's own objection
		return a.fail(detector.CauseTLS, err, "the TLS handshake with %s failed (%s): check the listener's certificate and TLS versions", a.address, err)
	}
	return err
}

// hangsUpOnOurCertificateAgain tells a refusal whose alert was lost in a reset
// from a broker that is stopping, which would not get so far a second time.
func (a *attempt) hangsUpOnOurCertificateAgain(ctx context.Context) bool {
	second := a.another(nil)
	defer second.close()
	err := second.open(ctx)
	return second.handshake.request != nil && err != nil && !timedOut(err)
}

// explainNoHandshake finds out whether the port is a plaintext one. It sends no credentials.
func (a *attempt) explainNoHandshake(ctx context.Context, err error, notTLS bool) error {
	second := a.another(&profile{})
	defer second.close()
	switch answered := second.open(ctx) == nil; {
	case answered && isController(second.kafka.Versions()):
		return a.controllerPort()
	case answered:
		return a.fail(detector.CauseTLS, err, "%s speaks plaintext, and rollcall tried TLS: use the port of a TLS listener, or remove the TLS settings", a.address)
	case notTLS:
		return a.fail(detector.CauseProtocol, err, "%s speaks neither TLS nor Kafka: use the port of a broker's listener", a.address)
	}
	return err
}

func (a *attempt) badBrokerCertificate(bad *tls.CertificateVerificationError) error {
	const subject = "the TLS certificate of %s "
	leaf := bad.UnverifiedCertificates[0]
	if wrong, ok := errors.AsType[x509.HostnameError](bad.Err); ok {
		return a.fail(detector.CauseTLS, bad, subject+"is for the name %s, not %s: connect by that name, or set ROLLCALL_TLS_SERVER_NAME",
			a.address, namesOf(wrong.Certificate), wrong.Host)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](bad.Err); ok && invalid.Reason == x509.Expired {
		if invalid.Cert != leaf {
			return a.fail(detector.CauseTLS, bad, subject+"rests on a CA certificate (%s) that %s", a.address, invalid.Cert.Subject, outOfDate(invalid.Cert))
		}
		return a.fail(detector.CauseTLS, bad, subject+"%s", a.address, outOfDate(leaf))
	}
	if slices.ContainsFunc(bad.UnverifiedCertificates, restsOnSHA1) {
		return a.fail(detector.CauseTLS, bad, subject+"is signed with SHA-1, which Java takes from a private CA and rollcall does not: have it issued again with SHA-256", a.address)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](bad.Err); ok || a.handshake.roots == nil {
		fix := "set ROLLCALL_TLS_CA_FILE to that CA's certificate"
		if trust := a.handshake.trust; trust.given() {
			fix = "add that CA's certificate to " + trust.String()
		}
		if unread := a.handshake.unread; unread != nil {
			fix += ", which holds one that rollcall cannot read (" + unread.Error() + ")"
		}
		issuer := bad.UnverifiedCertificates[len(bad.UnverifiedCertificates)-1].Issuer
		return a.fail(detector.CauseTLS, bad, subject+"is signed by an unknown CA (%s): %s", a.address, issuer, fix)
	}
	return a.fail(detector.CauseTLS, bad, subject+"is not valid (%s): have it issued again", a.address, bad.Err)
}

// restsOnSHA1 is false for a root, whose signature nobody checks.
func restsOnSHA1(cert *x509.Certificate) bool {
	return (cert.SignatureAlgorithm == x509.SHA1WithRSA || cert.SignatureAlgorithm == x509.ECDSAWithSHA1) && !bytes.Equal(cert.RawIssuer, cert.RawSubject)
}

func (a *attempt) badClientCertificate(err error) error {
	failure := a.explainClientCertificate(err)
	failure.ClientCertificate = true
	return failure
}

func (a *attempt) explainClientCertificate(err error) *collector.DialError {
	identity := a.handshake.identity
	if identity == nil {
		return a.fail(detector.CauseTLS, err, "%s requires a TLS client certificate: set ROLLCALL_TLS_CERT_FILE and ROLLCALL_TLS_KEY_FILE", a.address)
	}
	if lapse := outOfDate(identity.Leaf); lapse != "" {
		return a.fail(detector.CauseTLS, err, "%s refused the TLS client certificate in %s, which %s", a.address, a.handshake.cert, lapse)
	}
	return a.fail(detector.CauseTLS, err, "%s refused the TLS client certificate (%s, issued by %s): use one for client authentication, from a CA in the broker's trust store",
		a.address, identity.Leaf.Subject, identity.Leaf.Issuer)
}

// outOfDate is empty for a certificate that is in date.
func outOfDate(cert *x509.Certificate) string {
	const layout = "2006-01-02 15:04 UTC"
	switch now := time.Now(); {
	case now.After(cert.NotAfter):
		return "expired on " + cert.NotAfter.UTC().Format(layout) + ": renew it"
	case now.Before(cert.NotBefore):
		return "is not valid until " + cert.NotBefore.UTC().Format(layout) + ": check this machine's clock"
	}
	return ""
}

func namesOf(cert *x509.Certificate) string {
	names := slices.Clone(cert.DNSNames)
	for _, ip := range cert.IPAddresses {
		names = append(names, ip.String())
	}
	return strings.Join(names, " or ")
}
