package security

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A grantType is how a token is had: by a grant of OAuth, or by one of the last two.
type grantType string

const (
	clientGrant    grantType = "client_credentials"
	refreshGrant   grantType = "refresh_token"
	passwordGrant  grantType = "password"
	jwtBearerGrant grantType = "urn:ietf:params:oauth:grant-type:jwt-bearer"
	mdsGrant       grantType = "Confluent's Metadata Service"
	unsecuredGrant grantType = "unsecured"
)

const (
	// assumedTokenLife stands in where the endpoint does not give one.
	assumedTokenLife = time.Minute
	maxTokenAnswer   = 1 << 20
	jwtAssertion     = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
)

// An endpoint issues tokens. Only one request is under way at a time.
type endpoint struct {
	// ways are tried in turn, and the one that works moves to the front.
	ways    []way
	client  *http.Client
	trust   input
	secrets []Secret
	// check is what to look at after a refusal.
	check string
}

// A way is one form of the request: a way to show the client's secret, or one of several servers.
type way struct {
	url     *url.URL
	request func(context.Context) (*http.Request, error)
}

func parseEndpoint(address, setting string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fmt.Errorf("%s takes a URL that begins with https://", setting)
	}
	return u, nil
}

func newOAuthEndpoint(r oauthRecipe) (*endpoint, error) {
	if r.url == "" {
		return nil, errors.New("OAUTHBEARER needs ROLLCALL_OAUTH_TOKEN_FILE or ROLLCALL_OAUTH_TOKEN_URL")
	}
	address, err := parseEndpoint(r.url, "ROLLCALL_OAUTH_TOKEN_URL or sasl.oauthbearer.token.endpoint.url")
	if err != nil {
		return nil, err
	}
	secret, secretErr := r.clientSecret.secret()
	refreshToken, refreshErr := r.refreshToken.secret()
	assert, err := newAssertions(r)
	if err := cmp.Or(secretErr, refreshErr, err); err != nil {
		return nil, err
	}
	e := &endpoint{secrets: []Secret{secret, refreshToken, r.password}, check: "the client's id and secret, and the scope"}
	switch {
	case assert != nil:
		secret, e.check = "", "the assertion, and the scope"
	case r.clientID == "" || secret == "" && refreshToken == "" && r.username == "":
		return nil, errors.New("a token endpoint needs ROLLCALL_OAUTH_CLIENT_ID, and ROLLCALL_OAUTH_CLIENT_SECRET or ROLLCALL_OAUTH_CLIENT_SECRET_FILE")
	case refreshToken != "":
		e.check = "the client, and that the refresh token has not expired or been revoked"
	case r.username != "":
		e.check = "the client, and the user's name and password"
	}
	post := func(basic *url.Userinfo, inForm Secret) way {
		return way{address, func(ctx context.Context) (*http.Request, error) {
			form, err := r.form(refreshToken, inForm, assert, basic == nil)
			if err != nil {
				return nil, err
			}
			return newRequest(ctx, http.MethodPost, address, basic, form)
		}}
	}
	// Java's default is the first, RFC 6749 asks for the second, and some providers take only the third.
	id, password := url.QueryEscape(r.clientID), url.QueryEscape(string(secret))
	e.ways = []way{post(url.UserPassword(r.clientID, string(secret)), ""), post(url.UserPassword(id, password), ""), post(nil, secret)}
	if secret == "" {
		e.ways = e.ways[2:]
	} else if !r.rawBasic || id == r.clientID && password == string(secret) {
		e.ways = e.ways[1:]
	}
	return e, nil
}

func (r oauthRecipe) form(refreshToken, secret Secret, assert func() (string, error), namesClient bool) (url.Values, error) {
	fields := map[string]string{
		"grant_type": string(cmp.Or(r.grant, clientGrant)), "scope": strings.Join(strings.Fields(r.scope), " "), "audience": r.audience,
		"refresh_token": string(refreshToken), "username": r.username, "password": string(r.password), "client_secret": string(secret),
	}
	if namesClient && r.grant != jwtBearerGrant || r.grant == refreshGrant {
		fields["client_id"] = r.clientID
	}
	var err error
	if r.grant == jwtBearerGrant && assert != nil {
		fields["assertion"], err = assert()
	} else if assert != nil {
		fields["client_assertion_type"] = cmp.Or(r.assertionType, jwtAssertion)
		fields["client_assertion"], err = assert()
	}
	form := url.Values{}
	for name, value := range fields {
		if value != "" {
			form.Set(name, value)
		}
	}
	return form, err
}

// newMDSEndpoint logs in with a password or, without one, by the client certificate.
func newMDSEndpoint(servers string, user userRecipe) (*endpoint, error) {
	password, err := user.password.secret()
	if err != nil {
		return nil, err
	}
	e := &endpoint{secrets: []Secret{password}, check: "and the user name and password that Confluent's Metadata Service expects"}
	var basic *url.Userinfo
	if user.given() {
		basic = url.UserPassword(user.name, string(password))
	}
	for server := range strings.SplitSeq(strings.Trim(servers, ", "), ",") {
		address, err := parseEndpoint(server, "metadataServerUrls")
		if err != nil {
			return nil, err
		}
		e.ways = append(e.ways, way{address, func(ctx context.Context) (*http.Request, error) {
			return newRequest(ctx, http.MethodGet, address.JoinPath("security/1.0/authenticate"), basic, nil)
		}})
	}
	return e, nil
}

func newRequest(ctx context.Context, method string, address *url.URL, basic *url.Userinfo, form url.Values) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, address.String(), strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	if form != nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if password, ok := basic.Password(); ok {
		request.SetBasicAuth(basic.Username(), password)
	}
	return request, nil
}

// secure trusts the endpoint's own trust store. Without one it trusts the system's
// CAs and the brokers': a private identity provider often shares theirs.
func (e *endpoint) secure(r tlsRecipe, brokers []*x509.Certificate) error {
	own, err := newTLSClient(r)
	if err != nil {
		return err
	}
	if own.roots == nil {
		if own.roots, err = x509.SystemCertPool(); err != nil {
			own.roots = x509.NewCertPool()
		}
		for _, cert := range brokers {
			own.roots.AddCert(cert)
		}
	}
	e.trust, e.client = r.trust, &http.Client{Transport: httpsTransport{own}}
	return nil
}

// An httpsTransport checks a server as a broker is checked.
type httpsTransport struct{ *tlsClient }

func (t httpsTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	config := (&tlsAttempt{tlsClient: t.tlsClient}).config(request.URL.Hostname())
	config.ServerName = "" // net/http names the proxy, or the server
	return (&http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request)
}

// issue reports the failure of the first way, which is the one that was meant.
func (e *endpoint) issue(ctx context.Context) (*grant, error) {
	var first error
	for i, w := range e.ways {
		g, err := e.ask(ctx, w)
		if err == nil {
			e.ways = slices.Insert(slices.Delete(e.ways, i, i+1), 0, w)
			return g, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// ask leaves out of its errors the URL and the answer's body, either of which may hold the secret.
func (e *endpoint) ask(ctx context.Context, w way) (*grant, error) {
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	request, err := w.request(ctx)
	if err != nil {
		return nil, err
	}
	response, err := e.client.Do(request)
	if err != nil {
		return nil, e.explain(w.url.Host, err)
	}
	defer response.Body.Close()
	var answer struct {
		AccessToken Secret      `json:"access_token"`
		IDToken     Secret      `json:"id_token"`
		AuthToken   Secret      `json:"auth_token"`
		ExpiresIn   json.Number `json:"expires_in"`
		Error       string      `json:"error"`
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxTokenAnswer))
	if json.Unmarshal(body, &answer) != nil { // which keeps the fields that it could read
		form, _ := url.ParseQuery(string(body))
		answer.AccessToken = cmp.Or(answer.AccessToken, Secret(form.Get("access_token")))
	}
	token := Secret(strings.TrimSpace(string(cmp.Or(answer.AccessToken, answer.AuthToken, answer.IDToken))))
	if status := response.StatusCode; status >= http.StatusMultipleChoices || answer.Error != "" {
		fix := "check its URL, " + e.check
		if status >= http.StatusInternalServerError {
			fix = "check the identity provider"
		}
		return nil, fmt.Errorf("the token endpoint at %s answered %d %s: %s", w.url.Host, status, cmp.Or(answer.Error, http.StatusText(status)), fix)
	}
	if token == "" {
		return nil, e.explain(w.url.Host, cmp.Or(err, errors.New("its answer is missing access_token")))
	}
	const longest = 365 * 24 * time.Hour
	now, life := time.Now(), assumedTokenLife
	if seconds, _ := answer.ExpiresIn.Float64(); seconds > 0 {
		life = time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	}
	return &grant{token: token, renew: now.Add(life / 2), expires: now.Add(life)}, nil
}

func (e *endpoint) explain(host string, err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	bad, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); isCertificate && unknown {
		store := "ROLLCALL_TLS_CA_FILE, or name a trust store in " + jaasKey + " (ssl.truststore.location, or Strimzi's oauth.ssl.truststore.location)"
		if e.trust.given() {
			store = e.trust.String()
		}
		return fmt.Errorf("the TLS certificate of the token endpoint at %s is signed by an unknown CA (%s): add that CA's certificate to %s",
			host, bad.UnverifiedCertificates[len(bad.UnverifiedCertificates)-1].Issuer, store)
	}
	if isCertificate {
		return fmt.Errorf("the TLS certificate of the token endpoint at %s is not valid (%w)", host, bad.Err)
	}
	if alerted(err, alertBadCertificate, alertCertificateExpired, alertCertificateUnknown, alertUnknownCA, alertCertificateRequired) {
		return fmt.Errorf("the token endpoint at %s wants a TLS client certificate that it trusts: check ssl.keystore.location in %s", host, jaasKey)
	}
	return fmt.Errorf("no token from %s (%w): check the token endpoint's URL, and the path to it", host, innermost(err))
}
