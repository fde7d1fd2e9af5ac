package security

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/asn1"
	"strings"
	"testing"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/testtool"
)

const storePassword = "s3cret-store"

// stores holds one identity, issued by an intermediate CA, in each format.
type stores struct {
	issuer, leaf          certtest.Pair
	chain                 string
	encryptedKey          []byte
	pkcs12, legacy12, jks string
}

func makeStores(t testing.TB) stores {
	t.Helper()
	must := func(data []byte, err error) []byte {
		testtool.Must(t, err)
		return data
	}
	issuer := certtest.NewCA(t, "root").Issue(t, certtest.Spec{Name: "issuer", IsCA: true})
	leaf := issuer.Issue(t, certtest.Spec{Name: "client"})
	jks, jksFile := keystore.New(), &bytes.Buffer{}
	chain := []keystore.Certificate{{Type: "X.509", Content: leaf.Cert.Raw}, {Type: "X.509", Content: issuer.Cert.Raw}}
	testtool.Must(t, jks.SetPrivateKeyEntry("client", keystore.PrivateKeyEntry{PrivateKey: leaf.KeyDER(), CertificateChain: chain}, []byte(storePassword)))
	testtool.Must(t, jks.Store(jksFile, []byte(storePassword)))
	return stores{
		issuer: issuer, leaf: leaf, chain: leaf.CertPEM() + issuer.CertPEM(), jks: jksFile.String(),
		encryptedKey: must(pkcs8.MarshalPrivateKey(leaf.Key, []byte(storePassword), nil)),
		pkcs12:       string(must(pkcs12.Modern.Encode(leaf.Key, leaf.Cert, []*x509.Certificate{issuer.Cert}, storePassword))),
		legacy12:     string(must(pkcs12.LegacyRC2.Encode(leaf.Key, leaf.Cert, []*x509.Certificate{issuer.Cert}, storePassword))),
	}
}

func (s stores) encrypted(der []byte) string {
	return s.chain + certtest.PEM("ENCRYPTED PRIVATE KEY", der)
}

func TestAnIdentityInEveryFormat(t *testing.T) {
	s := makeStores(t)
	whole := s.chain + s.leaf.KeyPEM()
	sec1, err := x509.MarshalECPrivateKey(s.leaf.Key)
	testtool.Must(t, err)
	for name, content := range map[string]string{
		"PEM":                  whole,
		"in another order":     s.leaf.KeyPEM() + s.issuer.CertPEM() + certtest.NewCA(t, "unrelated").CertPEM() + s.leaf.CertPEM(),
		"from Windows":         "\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n"),
		"indented":             strings.ReplaceAll(whole, "\n", "\n    "),
		"on one line":          strings.ReplaceAll(whole, "\n", ""),
		"with \\n for a break": strings.ReplaceAll(whole, "\n", `\n`),
		"with openssl's notes": "Bag Attributes\n    localKeyID: 01\n" + whole,
		"SEC 1":                s.chain + certtest.PEM("EC PARAMETERS", []byte{6}) + certtest.PEM("EC PRIVATE KEY", sec1),
		"encrypted":            s.encrypted(s.encryptedKey),
		"PKCS12":               s.pkcs12,
		"PKCS12 of Java 8":     s.legacy12,
		"JKS":                  s.jks,
	} {
		identities, err := loadIdentities(tlsRecipe{cert: inline("CERT", content), keyPassword: storePassword})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if identity := identities[0]; !s.leaf.Key.Equal(identity.PrivateKey) || !bytes.Equal(bytes.Join(identity.Certificate, nil), append(s.leaf.Cert.Raw, s.issuer.Cert.Raw...)) {
			t.Errorf("%s: not the key with its certificate and then its issuer's", name)
		}
	}
}

func TestATrustStoreNeedsNoKeyPassword(t *testing.T) {
	s := makeStores(t)
	for name, content := range map[string]string{"PEM": s.encrypted(s.encryptedKey), "JKS": s.jks, "DER": string(s.issuer.Cert.Raw)} {
		client, err := newTLSClient(tlsRecipe{trust: inline("CA", content)})
		if err != nil || !client.authorities[len(client.authorities)-1].Equal(s.issuer.Cert) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnUnreadableCertificateCostsOnlyItself(t *testing.T) {
	ca, odd := certtest.NewCA(t, "CA"), certtest.PEM("CERTIFICATE", []byte{0x30, 0})
	b := startBroker(t, behindTLS(&tls.Config{Certificates: []tls.Certificate{ca.Broker(t).TLS()}}), nil)
	testtool.Must(t, b.try(t, Settings{TLSCAFile: certtest.File(t, odd+ca.CertPEM())}))
	wantError(t, b.try(t, Settings{TLSCAFile: certtest.File(t, odd+certtest.NewCA(t, "other").CertPEM())}), "unknown CA", "one that rollcall cannot read")
	_, err := New(Settings{TLSCAFile: certtest.File(t, odd)}, Options{})
	wantError(t, err, "x509: malformed")
}

func TestSHA1IsRefusedByName(t *testing.T) {
	ca := certtest.NewCA(t, "CA")
	leaf := ca.Broker(t)
	leaf.Cert.SignatureAlgorithm = x509.ECDSAWithSHA1
	raw, err := x509.CreateCertificate(rand.Reader, leaf.Cert, ca.Cert, leaf.Key.Public(), ca.Key)
	testtool.Must(t, err)
	b := startBroker(t, behindTLS(&tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{raw}, PrivateKey: leaf.Key}}}), nil)
	wantError(t, b.try(t, Settings{TLSCAFile: certtest.File(t, ca.CertPEM())}), "signed with SHA-1")
}

func TestBadStores(t *testing.T) {
	s := makeStores(t)
	var ragged struct {
		Algorithm  asn1.RawValue
		Ciphertext []byte
	}
	_, err := asn1.Unmarshal(s.encryptedKey, &ragged)
	testtool.Must(t, err)
	ragged.Ciphertext = ragged.Ciphertext[1:]
	raggedKey, err := asn1.Marshal(ragged)
	testtool.Must(t, err)

	for _, test := range []struct {
		content  string
		password Secret
		advice   string
	}{
		{"s3cret", "", "not PEM, PKCS12 or JKS"},
		{s.chain, "", "holds no private key"},
		{s.chain[:len(s.chain)-40], "", "cut short"},
		{strings.Replace(s.chain, "\nM", "\n?", 1), "", "CERTIFICATE block is damaged"},
		{s.leaf.CertPEM() + s.issuer.KeyPEM(), "", "no certificate for the key"},
		{s.encrypted(s.encryptedKey), "", "ROLLCALL_TLS_KEY_PASSWORD"},
		{s.encrypted(s.encryptedKey), "s3cret-wrong", "check its password"},
		{s.encrypted(raggedKey), storePassword, "cannot decrypt"},
		{strings.Replace(s.leaf.KeyPEM(), "\n", "\nProc-Type: 4,ENCRYPTED\n", 1), storePassword, "openssl pkcs8 -topk8"},
		{s.pkcs12, "s3cret-wrong", "password is wrong"},
		{s.pkcs12[:100], storePassword, "openssl pkcs12"},
		{s.jks, "s3cret-wrong", "password is wrong"},
		{s.jks, "", "key's password is wrong or missing"},
		{s.jks[:100], storePassword, "damaged"},
		{"\xce\xce\xce\xce\x00\x00\x00\x02", storePassword, "keytool -importkeystore"},
	} {
		_, err := New(Settings{TLSCertFile: certtest.File(t, test.content), TLSKeyPass: test.password}, Options{})
		wantError(t, err, "ROLLCALL_TLS_CERT_FILE", test.advice)
	}
}

// FuzzStore gives no password, so that no input can ask for hours of key derivation from a PEM key.
func FuzzStore(f *testing.F) {
	s := makeStores(f)
	for _, seed := range []string{s.chain + s.leaf.KeyPEM(), s.jks, string(s.leaf.Cert.Raw), "-----BEGIN A----------END B-----"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		identities, err := loadIdentities(tlsRecipe{cert: input{setting: "CERT", content: Secret(content)}})
		if err == nil && !bytes.Equal(identities[0].Certificate[0], identities[0].Leaf.Raw) {
			t.Error("the chain does not begin with the leaf")
		}
	})
}
