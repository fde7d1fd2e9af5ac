package logins_test

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"rollcall/internal/connect/security"
	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/kafkatest"
	"rollcall/internal/testkit/testtool"
)

const oauthModule = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"

func makeToken(request string) string {
	claims := jwt.MapClaims{"sub": "alice", "request": request, "iat": time.Now().Unix(), "exp": time.Now().Unix() + 3600}
	token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte("key")) // which fails only for a foreign type of key
	return token
}

// describeJWT leaves out what differs from one to the next, and checks the signature if it is given keys.
func describeJWT(text string, keys map[string]crypto.PublicKey) string {
	claims := jwt.MapClaims{}
	token, _, err := jwt.NewParser().ParseUnverified(text, claims)
	if err != nil {
		return text
	}
	if key, ok := keys[token.Method.Alg()]; ok {
		_, err = jwt.Parse(text, func(*jwt.Token) (any, error) { return key, nil })
		claims["signed"] = err == nil
	}
	if token.Method == jwt.SigningMethodNone {
		delete(token.Header, "typ")
	}
	issued, _ := claims["iat"].(float64)
	for _, name := range []string{"iat", "nbf", "exp"} {
		if at, ok := claims[name].(float64); ok {
			claims[name] = fmt.Sprintf("%.0f", at-issued)
		}
	}
	_, claims["jti"] = claims["jti"]
	return fmt.Sprint(token.Header, claims)
}

// startIssuer puts into each token the request that it answers.
func startIssuer(t *testing.T, ca certtest.Pair, keys map[string]crypto.PublicKey) string {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		for _, name := range []string{"assertion", "client_assertion"} {
			if r.PostForm.Has(name) {
				r.PostForm.Set(name, describeJWT(r.PostForm.Get(name), keys))
			}
		}
		basic, _ := base64.StdEncoding.DecodeString(strings.NewReplacer("Basic ", "", "-", "+", "_", "/").Replace(r.Header.Get("Authorization")))
		field := map[string]string{http.MethodPost: "access_token", http.MethodGet: "auth_token"}[r.Method]
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{%q:%q,"expires_in":3600}`, field, makeToken(fmt.Sprintf("%s %s as %s, %s: %v", r.Method, r.URL, clientName(r.TLS), basic, r.PostForm)))
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Broker(t).TLS()}, ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func (j jvm) tokens(t *testing.T) {
	b := saslBroker(t, "OAUTHBEARER", func(message string) string {
		fields := strings.Split(message, "\x01")
		fields[1] = describeJWT(strings.TrimPrefix(fields[1], "auth=Bearer "), nil)
		return strings.Join(slices.Sorted(slices.Values(fields)), "|")
	})
	ca := certtest.NewCA(t, "identity CA")
	signer := rsaIdentity(t, ca, "signer")
	signerCert, err := x509.ParseCertificate(signer.Cert)
	testtool.Must(t, err)
	url := startIssuer(t, ca, map[string]crypto.PublicKey{"RS256": signerCert.PublicKey})
	store, caFile, tokenFile := j.store(t, "PKCS12", "", nil, trusted(ca)), certtest.File(t, ca.CertPEM()), certtest.File(t, makeToken("from a file"))
	keyFile := certtest.File(t, certtest.PEM("PRIVATE KEY", signer.Key))

	const prefix = "sasl.oauthbearer."
	file := func(handler, options string, more ...string) string {
		p := kafkatest.Properties{"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "OAUTHBEARER", "sasl.jaas.config": oauthModule + " required " + options + ";"}
		if handler != "" {
			p["sasl.login.callback.handler.class"] = handler
		}
		for pair := range slices.Chunk(more, 2) {
			p[prefix+pair[0]] = pair[1]
		}
		return p.String()
	}
	kafka := func(options string, more ...string) string {
		return file("org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler",
			fmt.Sprintf("ssl.truststore.location=%q ssl.truststore.password=%q %s", store, storePassword, options),
			append([]string{"token.endpoint.url", url + "/token?tenant=1"}, more...)...)
	}
	strimzi := func(options string) string {
		return file("io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler",
			fmt.Sprintf(`oauth.token.endpoint.uri=%q oauth.ssl.truststore.location=%q oauth.ssl.truststore.type=PEM oauth.client.id="my app" %s`, url, caFile, options))
	}
	const bearer = "org.apache.kafka.common.security.oauthbearer.JwtBearerJwtRetriever"
	for name, test := range map[string]struct{ content, phrase string }{
		"a secret, as it is":    {kafka(`clientId=" my:app " clientSecret="s3cret+/ %" scope="api%3A%2F%2Fa b"`), "my:app:s3cret+/ %: map[grant_type:[client_credentials] scope:[api://a b]]"},
		"a secret, URL-encoded": {kafka(`clientId=app clientSecret="s3cret+/" scope="a+b"`, "header.urlencode", "true"), "app:s3cret%2B%2F"},
		"properties before JAAS": {
			kafka(`clientId=old clientSecret=old scope=old`, "client.credentials.client.id", "new", "client.credentials.client.secret", "s3cret", "scope", "s"), "new:s3cret",
		},
		"extensions": {kafka(`clientId=app clientSecret=s3cret extension_pool="a,b=c " extension_cluster=lkc`), "pool=a,b=c "},
		"a client certificate": {
			kafka(fmt.Sprintf(`clientId=app clientSecret=s3cret ssl.keystore.location=%q ssl.keystore.password=%q`,
				j.store(t, "JKS", storePassword, nil, identity(t, ca, "app")), storePassword)), "as app",
		},
		"a token file":       {kafka("", "token.endpoint.url", "file://"+tokenFile), "from a file"},
		"an assertion file":  {kafka("", "jwt.retriever.class", bearer, "assertion.file", tokenFile, "scope", "a b"), "jwt-bearer"},
		"a client assertion": {kafka("clientId=app", "assertion.file", tokenFile), "client_assertion_type"},
		"a signed assertion": {
			kafka("", "jwt.retriever.class", bearer, "assertion.private.key.file", keyFile, "assertion.claim.iss", "me", "assertion.claim.aud", "idp",
				"assertion.claim.exp.seconds", "90", "assertion.claim.jti.include", "true",
				"assertion.template.file", certtest.File(t, `{"header":{"kid":"k1"},"payload":{"aud":"other","team":"a"}}`)), "signed:true",
		},
		"a signed client assertion": {kafka("", "assertion.private.key.file", keyFile, "assertion.claim.iss", "me", "assertion.claim.sub", "me"), "signed:true"},
		"unsecured": {
			file("", `unsecuredLoginStringClaim_sub=alice unsecuredLoginListClaim_scope="|a|b" unsecuredLoginNumberClaim_n="1.5" unsecuredLoginLifetimeSeconds="60" unsecuredLoginExtension_id=x`),
			"scope:[a b] sub:alice",
		},
		"Strimzi's secret":             {strimzi(`oauth.client.secret="s3cret+/" oauth.scope="a b" oauth.audience=kafka oauth.sasl.extension.pool=p`), "audience:[kafka]"},
		"Strimzi's refresh token":      {strimzi(`oauth.refresh.token="r+1"`), "refresh_token:[r+1]"},
		"Strimzi's refresh token file": {strimzi(fmt.Sprintf(`oauth.client.secret=s3cret oauth.refresh.token.location=%q`, certtest.File(t, "r2"))), "refresh_token:[r2]"},
		"Strimzi's password":           {strimzi(`oauth.client.secret=s3cret oauth.password.grant.username=alice oauth.password.grant.password="s3cret &"`), "username:[alice]"},
		"Strimzi's assertion":          {strimzi(`oauth.client.assertion=opaque oauth.client.assertion.type=saml`), "client_assertion_type:[saml]"},
		"Strimzi's grant type":         {strimzi(`oauth.client.secret=s3cret oauth.client.credentials.grant.type=custom`), "grant_type:[custom]"},
		"Strimzi's access token":       {strimzi(fmt.Sprintf(`oauth.access.token=%q`, makeToken("in place"))), "in place"},
	} {
		t.Run(name, func(t *testing.T) { j.wantSame(t, b, test.content, nil, test.phrase) })
	}
	t.Run("Strimzi's system properties", func(t *testing.T) {
		j.wantSame(t, b, strimzi(""), map[string]string{"oauth.client.secret": "s3cret"}, "s3cret")
	})

	try := func(t *testing.T, content string) error {
		return connect(t, security.Settings{ClientProperties: certtest.File(t, content)}, b.address)
	}
	t.Run("the wrong trust store is named", func(t *testing.T) {
		wrong := certtest.File(t, certtest.NewCA(t, "other").CertPEM())
		wantError(t, try(t, strimzi(fmt.Sprintf("oauth.client.secret=s3cret oauth.ssl.truststore.location=%q", wrong))),
			"unknown CA (CN=identity CA)", "oauth.ssl.truststore.location ("+wrong)
	})
	// Confluent's client is not on Maven Central, so this goes by its documented API.
	t.Run("Confluent's MDS, with one server down", func(t *testing.T) {
		content := file("io.confluent.kafka.clients.plugins.auth.token.TokenUserLoginCallbackHandler",
			fmt.Sprintf(`username=alice password="s3cret+" metadataServerUrls="https://%s, %s/"`, testtool.Addr(t), url))
		testtool.Must(t, try(t, content+"ssl.truststore.location="+caFile))
		if got, want := b.last(), "GET /security/1.0/authenticate as nobody, alice:s3cret+:"; !strings.Contains(got, want) {
			t.Errorf("%q, want %q", got, want)
		}
	})
}
