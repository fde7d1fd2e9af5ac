package logins_test

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"testing"

	"rollcall/internal/connect/security"
	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/kafkatest"
	"rollcall/internal/testkit/testtool"
)

const storePassword, keyPassword = "s3cret-store", "s3cret-key"

type entry struct {
	Alias     string
	Cert, Key []byte
}

func trusted(ca certtest.Pair) entry { return entry{Alias: "ca", Cert: ca.Cert.Raw} }

func identity(t *testing.T, ca certtest.Pair, name string) entry {
	t.Helper()
	pair := ca.Issue(t, certtest.Spec{Name: name})
	return entry{name, pair.Cert.Raw, pair.KeyDER()}
}

func rsaIdentity(t *testing.T, ca certtest.Pair, name string) entry {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testtool.Must(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	testtool.Must(t, err)
	return entry{name, ca.Sign(t, certtest.Spec{Name: name}, key.Public()).Raw, der}
}

// store has Java write one. Few iterations keep it cheap.
func (j jvm) store(t *testing.T, kind, keyPassword string, pkcs12 map[string]string, entries ...entry) string {
	t.Helper()
	system := map[string]string{}
	for _, name := range []string{"certPbe", "keyPbe", "mac"} {
		system["keystore.pkcs12."+name+"IterationCount"] = "10"
	}
	for name, algorithm := range pkcs12 {
		system["keystore.pkcs12."+name+"Algorithm"] = algorithm
	}
	made := j.ask(t, order{"Type": kind, "Password": storePassword, "KeyPassword": keyPassword, "Entries": entries, "System": system})
	if made.Error != "" {
		t.Fatal(made.Error)
	}
	return certtest.File(t, made.Data)
}

// negativeSerial spoils the signature too, which nobody checks on a root.
func negativeSerial(ca certtest.Pair) entry {
	const versionThenSerial = "\xa0\x03\x02\x01\x02\x02"
	raw := bytes.Clone(ca.Cert.Raw)
	raw[bytes.Index(raw, []byte(versionThenSerial))+len(versionThenSerial)+1] = 0x90
	return entry{Alias: "ca", Cert: raw}
}

func (j jvm) stores(t *testing.T) {
	ca, other, clients := certtest.NewCA(t, "CA"), certtest.NewCA(t, "other CA"), x509.NewCertPool()
	clients.AddCert(ca.Cert)
	b := tlsBroker(t, &tls.Config{Certificates: []tls.Certificate{ca.Broker(t).TLS()}, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: clients})
	alice, bob, carol, stranger := identity(t, ca, "alice"), identity(t, ca, "bob"), identity(t, ca, "carol"), identity(t, other, "a-stranger")

	type properties = kafkatest.Properties
	trust := func(path, password string) properties {
		if password == "" {
			return properties{"ssl.truststore.type": "JKS", "ssl.truststore.location": path}
		}
		return properties{"ssl.truststore.type": "JKS", "ssl.truststore.location": path, "ssl.truststore.password": password}
	}
	keys := func(kind, keyPassword string, algorithms map[string]string, entries ...entry) properties {
		return properties{
			"ssl.keystore.type": kind, "ssl.keystore.location": j.store(t, kind, keyPassword, algorithms, entries...),
			"ssl.keystore.password": storePassword, "ssl.key.password": keyPassword,
		}
	}
	pem := func(cipher string) properties {
		key := j.ask(t, order{"Cipher": cipher, "Password": keyPassword, "Key": alice.Key})
		return properties{
			"ssl.keystore.type": "PEM", "ssl.key.password": keyPassword,
			"ssl.keystore.location": certtest.File(t, certtest.PEM("ENCRYPTED PRIVATE KEY", key.Data)+certtest.PEM("CERTIFICATE", alice.Cert)),
		}
	}
	file := func(more properties) string {
		p := properties{"security.protocol": "SSL", "ssl.truststore.type": "PEM", "ssl.truststore.location": certtest.File(t, ca.CertPEM())}
		maps.Copy(p, more)
		return p.String()
	}
	open := map[string]string{"certProtection": "NONE", "mac": "NONE"}
	java8 := map[string]string{"certProtection": "PBEWithSHA1AndRC2_40", "keyProtection": "PBEWithSHA1AndDESede", "mac": "HmacPBESHA1"}
	for name, test := range map[string]struct {
		properties properties
		client     string
	}{
		"PKCS12 trust":                       {trust(j.store(t, "PKCS12", "", nil, trusted(ca)), storePassword), "nobody"},
		"no password, though one is set":     {trust(j.store(t, "PKCS12", "", open, trusted(ca)), "s3cret-unused"), "nobody"},
		"a password, though none is set":     {trust(j.store(t, "PKCS12", "", map[string]string{"certProtection": "NONE"}, trusted(ca)), ""), "nobody"},
		"encrypted, without a MAC":           {trust(j.store(t, "PKCS12", "", map[string]string{"mac": "NONE"}, trusted(ca)), storePassword), "nobody"},
		"trust, among locked keys":           {trust(j.store(t, "PKCS12", keyPassword, nil, alice, trusted(ca), bob), storePassword), "nobody"},
		"a negative serial number in JKS":    {trust(j.store(t, "JKS", "", nil, negativeSerial(ca)), storePassword), "nobody"},
		"a negative serial number in PKCS12": {trust(j.store(t, "PKCS12", "", nil, negativeSerial(ca)), storePassword), "nobody"},
		"a key with its own password":        {keys("PKCS12", keyPassword, nil, alice), "alice"},
		"a key beside open certificates":     {keys("PKCS12", storePassword, open, alice), "alice"},
		"two keys, one from the wrong CA":    {keys("PKCS12", storePassword, nil, stranger, bob, trusted(ca)), "bob"},
		"the same, from Java 8":              {keys("PKCS12", storePassword, java8, stranger, bob), "bob"},
		"the same, in JKS":                   {keys("JKS", keyPassword, nil, stranger, bob), "bob"},
		"three keys that would do":           {keys("PKCS12", storePassword, nil, alice, bob, carol), ""},
		"two keys that would do, in JKS":     {keys("JKS", storePassword, nil, alice, carol), ""},
		"the other way round":                {keys("PKCS12", storePassword, nil, carol, bob), ""},
		"keys of two types":                  {keys("PKCS12", storePassword, nil, bob, rsaIdentity(t, ca, "rsa")), ""},
		"PEM with PBE-SHA1-3DES":             {pem("PBEWithSHA1AndDESede"), "alice"},
		"PEM with PBE-SHA1-RC2-128":          {pem("PBEWithSHA1AndRC2_128"), "alice"},
	} {
		t.Run(name, func(t *testing.T) { j.wantSame(t, b, file(test.properties), nil, test.client) })
	}

	wrongKeyPassword := keys("PKCS12", keyPassword, nil, alice)
	wrongKeyPassword["ssl.key.password"] = "s3cret-wrong"
	for name, test := range map[string]struct {
		properties properties
		phrases    []string
	}{
		"JCEKS":             {keys("JCEKS", storePassword, nil, alice), []string{"it is JCEKS", "keytool -importkeystore"}},
		"PBE-MD5-DES":       {pem("PBEWithMD5AndDES"), []string{"PBE-MD5-DES", "openssl pkcs8"}},
		"a wrong password":  {wrongKeyPassword, []string{"key's password is wrong"}},
		"a needed password": {trust(j.store(t, "PKCS12", "", nil, trusted(ca)), ""), []string{"store's password is wrong or missing"}},
	} {
		t.Run("refused: "+name, func(t *testing.T) {
			wantError(t, connect(t, security.Settings{ClientProperties: certtest.File(t, file(test.properties))}, b.address), test.phrases...)
		})
	}
}
