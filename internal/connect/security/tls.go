package security

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
)

// A tlsClient is whom we trust, and who we are.
type tlsClient struct {
	tlsRecipe
	authorities []*x509.Certificate
	roots       *x509.CertPool // nil stands for the system's
	unread      error          // why one of the trust store's is not among them
	identities  []*tls.Certificate
}

func newTLSClient(r tlsRecipe) (*tlsClient, error) {
	c := &tlsClient{tlsRecipe: r}
	if r.trust.given() {
		trusted, err := openStore(r.trust, lock{storePassword: r.trustPassword, certsOnly: true})
		if err != nil {
			return nil, err
		}
		if len(trusted.certs) == 0 {
			return nil, fmt.Errorf("%v holds no certificate", r.trust)
		}
		c.authorities, c.roots, c.unread = trusted.certs, x509.NewCertPool(), trusted.unread
		for _, cert := range trusted.certs {
			c.roots.AddCert(cert)
		}
	}
	var err error
	if r.cert.given() {
		c.identities, err = loadIdentities(r)
	} else if r.key.given() {
		err = fmt.Errorf("%v is set without a certificate", r.key)
	}
	return c, err
}

// loadIdentities gives one at least.
func loadIdentities(r tlsRecipe) ([]*tls.Certificate, error) {
	l := lock{storePassword: r.storePassword, keyPassword: r.keyPassword}
	s, err := openStore(r.cert, l)
	if err != nil {
		return nil, err
	}
	if r.key.given() {
		keys, err := openStore(r.key, l)
		if err != nil {
			return nil, err
		}
		s.keys = keys.keys
	}
	if len(s.keys) == 0 {
		return nil, fmt.Errorf("%v holds no private key: name its file in ROLLCALL_TLS_KEY_FILE", cmp.Or(r.key, r.cert))
	}
	slices.SortStableFunc(s.keys, func(a, b namedKey) int { return cmp.Compare(javaRank(a.alias), javaRank(b.alias)) })
	var identities []*tls.Certificate
	for _, named := range s.keys {
		signer, ok := named.key.(crypto.Signer)
		if !ok {
			continue
		}
		public, ok := signer.Public().(interface{ Equal(crypto.PublicKey) bool })
		if i := slices.IndexFunc(s.certs, func(c *x509.Certificate) bool { return ok && public.Equal(c.PublicKey) }); i >= 0 {
			identities = append(identities, &tls.Certificate{Certificate: chainOf(s.certs[i], s.certs), PrivateKey: signer, Leaf: s.certs[i]})
		}
	}
	if identities == nil {
		return nil, fmt.Errorf("%v holds no certificate for the key in %v", r.cert, cmp.Or(r.key, r.cert))
	}
	return identities, nil
}

// javaRank is an alias's place in a small HashMap. Of two keys that would both do,
// Java shows the one that it meets first there, and the ACLs were granted to that one.
func javaRank(alias string) uint32 {
	var hash uint32
	for _, char := range alias {
		hash = 31*hash + uint32(char)
	}
	return (hash ^ hash>>16) % 16
}

// choose goes by the server's CAs, and then by the type of key that it prefers.
// If none suits, the first is shown, so that the refusal can be explained.
func (c *tlsClient) choose(request tls.CertificateRequestInfo) *tls.Certificate {
	for _, scheme := range request.SignatureSchemes {
		request.SignatureSchemes = []tls.SignatureScheme{scheme}
		for _, identity := range c.identities {
			if request.SupportsCertificate(identity) == nil {
				return identity
			}
		}
	}
	return cmp.Or(c.identities...)
}

// chainOf orders a leaf's issuers. A key store holds them in any order, among others.
func chainOf(cert *x509.Certificate, all []*x509.Certificate) [][]byte {
	chain := [][]byte{cert.Raw}
	for len(chain) < len(all) && !bytes.Equal(cert.RawIssuer, cert.RawSubject) {
		i := slices.IndexFunc(all, func(c *x509.Certificate) bool { return cert.CheckSignatureFrom(c) == nil })
		if i < 0 {
			break
		}
		cert = all[i]
		chain = append(chain, cert.Raw)
	}
	return chain
}

// A tlsAttempt is one handshake, and what it showed.
type tlsAttempt struct {
	*tlsClient
	request  *tls.CertificateRequestInfo // set if the broker asked who we are
	identity *tls.Certificate            // what it was told, if anything
	shown    []*x509.Certificate         // the broker's chain, sound or not
}

func (a *tlsAttempt) config(host string) *tls.Config {
	name := cmp.Or(a.serverName, host)
	return &tls.Config{
		ServerName: name,
		// verify takes the place of the standard check, which cannot leave out the name.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			a.shown = state.PeerCertificates
			return a.verify(a.shown, cmp.Or(state.ServerName, name))
		},
		GetClientCertificate: func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			a.request, a.identity = request, a.choose(*request)
			return cmp.Or(a.identity, &tls.Certificate{}), nil
		},
	}
}

// verify checks a broker's certificate as Kafka's own clients do.
func (c *tlsClient) verify(chain []*x509.Certificate, name string) error {
	if c.skipVerify {
		return nil
	}
	if len(chain) == 0 {
		return errors.New("the broker presented no certificate")
	}
	options := x509.VerifyOptions{Roots: c.roots, Intermediates: x509.NewCertPool()}
	for _, cert := range chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	_, err := chain[0].Verify(options)
	if err == nil && !c.skipName {
		err = verifyName(*chain[0], name)
	}
	if err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

// verifyName lets the common name stand in for absent DNS names, as Java does.
// Certificates made with keytool often have no other.
func verifyName(leaf x509.Certificate, name string) error {
	if len(leaf.DNSNames) == 0 && leaf.Subject.CommonName != "" {
		leaf.DNSNames = []string{leaf.Subject.CommonName}
	}
	return leaf.VerifyHostname(name)
}
