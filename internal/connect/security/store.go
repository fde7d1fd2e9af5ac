package security

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"golang.org/x/text/transform"
)

// A store is what a PEM, PKCS12 or JKS file holds.
type store struct {
	certs []*x509.Certificate
	keys  []namedKey
	// unread is why a certificate was left out. Java reads some that Go does not, and one of them must not cost the rest.
	unread error
}

type namedKey struct {
	alias string // empty in PEM
	key   crypto.PrivateKey
}

// A lock is how to open a store.
type lock struct {
	storePassword, keyPassword Secret
	// certsOnly leaves keys unread, so that a trust store needs no key's password.
	certsOnly bool
}

const (
	jksMagic    = "\xfe\xed\xfe\xed"
	jceksMagic  = "\xce\xce\xce\xce"
	derSequence = "\x30"
)

const keytoolCommand = "keytool -importkeystore -srckeystore OLD -destkeystore NEW -deststoretype PKCS12"

// openStore goes by the content, as Java does: many a .jks file is PKCS12.
func openStore(in input, l lock) (store, error) {
	var s store
	var err error
	switch data, text := []byte(in.content), in.text(transform.Nop); {
	case bytes.HasPrefix(data, []byte(jksMagic)):
		s, err = openJKS(data, l)
	case strings.Contains(text, "-----BEGIN "):
		s, err = openPEM(text, l)
	case bytes.HasPrefix(data, []byte(derSequence)):
		s, err = openDER(data, l)
	case bytes.HasPrefix(data, []byte(jceksMagic)):
		err = errors.New("it is JCEKS, which rollcall does not read; convert it with: " + keytoolCommand)
	default:
		err = errors.New("it is not PEM, PKCS12 or JKS; convert another Java store with: " + keytoolCommand)
	}
	if err == nil && len(s.certs) == 0 {
		err = s.unread
	}
	if err != nil {
		return store{}, fmt.Errorf("%v: %w", in, err)
	}
	return s, nil
}

// pemBlock needs no line breaks. A properties file joins continued lines into
// one, and JSON spells the breaks out; encoding/pem would read neither.
var pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)

func openPEM(text string, l lock) (store, error) {
	blocks := pemBlock.FindAllStringSubmatch(text, -1)
	if len(blocks) != strings.Count(text, "-----BEGIN ") {
		return store{}, errors.New("a PEM block is cut short")
	}
	var s store
	for _, block := range blocks {
		kind, body := block[1], block[2]
		isKey := strings.HasSuffix(kind, "PRIVATE KEY") && !l.certsOnly
		if !isKey && kind != "CERTIFICATE" && kind != "X509 CERTIFICATE" {
			continue
		}
		if strings.Contains(body, "Proc-Type:") {
			return store{}, errors.New("the key has legacy encryption; convert it with: openssl pkcs8 -topk8 -in OLD -out NEW")
		}
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(strings.ReplaceAll(body, `\n`, " ")), ""))
		switch {
		case err != nil:
			err = fmt.Errorf("its %s block is damaged", kind)
		case isKey:
			var key crypto.PrivateKey
			key, err = parseKey(kind, der, cmp.Or(l.keyPassword, l.storePassword))
			s.keys = append(s.keys, namedKey{key: key})
		default:
			s.addCert(der)
		}
		if err != nil {
			return store{}, err
		}
	}
	return s, nil
}

func parseKey(kind string, der []byte, password Secret) (crypto.PrivateKey, error) {
	switch kind {
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(der)
	case "ENCRYPTED PRIVATE KEY":
		return decryptKey(der, password)
	}
	return x509.ParsePKCS8PrivateKey(der)
}

func decryptKey(der []byte, password Secret) (key crypto.PrivateKey, err error) {
	if password == "" {
		return nil, errors.New("the key is encrypted: set ROLLCALL_TLS_KEY_PASSWORD or ssl.key.password")
	}
	defer func() {
		// pkcs8 panics on ciphertext that does not fill its blocks.
		if recover() != nil || err != nil {
			key, err = nil, errors.New("cannot decrypt the key: check its password, or convert a rare cipher, such as PBE-MD5-DES or RC4, with: openssl pkcs8 -provider legacy -provider default -topk8 -v2 aes256 -in OLD -out NEW")
		}
	}()
	// Only go-pkcs12 has the older ciphers, such as PBE-SHA1-3DES, and only pkcs8 has scrypt.
	if opened, err := unshroud(der, password); err == nil {
		return opened.key, nil
	}
	return pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
}

func (s *store) addCert(der []byte) {
	if cert, err := x509.ParseCertificate(der); err != nil {
		s.unread = err
	} else {
		s.certs = append(s.certs, cert)
	}
}

var (
	errStorePassword = errors.New("the store's password is wrong or missing")
	errKeyPassword   = errors.New("the key's password is wrong or missing")
)

// openDER reads a bare certificate, or PKCS12.
func openDER(data []byte, l lock) (store, error) {
	if certs, err := x509.ParseCertificates(data); err == nil {
		return store{certs: certs}, nil
	}
	return openPKCS12(data, l)
}

func openJKS(data []byte, l lock) (store, error) {
	jks := keystore.New(keystore.WithOrderedAliases())
	password := cmp.Or(l.storePassword, l.keyPassword)
	switch err := jks.Load(bytes.NewReader(data), []byte(password)); {
	case err == nil:
	case !strings.Contains(err.Error(), "invalid digest"):
		return store{}, fmt.Errorf("the JKS store is damaged: %w", err)
	case password != "": // without one, Java too reads the store unchecked
		return store{}, errStorePassword
	}
	var s store
	for _, alias := range jks.Aliases() {
		// A second key may have a password of its own.
		if err := s.addJKSEntry(jks, alias, l); err != nil && (len(s.keys) == 0 || !errors.Is(err, errKeyPassword)) {
			return store{}, fmt.Errorf("entry %q: %w", alias, err)
		}
	}
	return s, nil
}

func (s *store) addJKSEntry(jks keystore.KeyStore, alias string, l lock) error {
	if trusted, err := jks.GetTrustedCertificateEntry(alias); err == nil {
		s.addCert(trusted.Certificate.Content)
		return nil
	}
	chain, err := jks.GetPrivateKeyEntryCertificateChain(alias)
	if err != nil {
		return err
	}
	for _, cert := range chain {
		s.addCert(cert.Content)
	}
	if l.certsOnly {
		return nil
	}
	entry, err := jks.GetPrivateKeyEntry(alias, []byte(cmp.Or(l.keyPassword, l.storePassword)))
	if err != nil {
		return errKeyPassword
	}
	key, err := x509.ParsePKCS8PrivateKey(entry.PrivateKey)
	if err == nil {
		s.keys = append(s.keys, namedKey{alias, key})
	}
	return err
}
