package security

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/sync/singleflight"
)

const (
	tokenTimeout = 10 * time.Second
	// tokenPatience is how long a connection waits for a new token while the old one is good.
	tokenPatience = 500 * time.Millisecond
)

// oauthMechanism also returns the secrets that it was given.
func oauthMechanism(r recipe, authorities []*x509.Certificate) (sasl.Mechanism, []Secret, error) {
	o := r.oauth
	extensions, err := parseExtensions(o.listed)
	if err != nil {
		return nil, nil, err
	}
	if o.extensions != "" {
		extensions = o.extensions.decode()
	}
	var token func(context.Context) (Secret, error)
	var secrets []Secret
	switch {
	case o.token.given():
		var fixed Secret
		fixed, err = readToken(o.token)
		token, secrets = func(ctx context.Context) (Secret, error) { return fixed, ctx.Err() }, []Secret{fixed}
	case o.grant == unsecuredGrant:
		token = func(context.Context) (Secret, error) { return unsecuredToken(o.claims.decode()) }
		_, err = token(context.Background())
	default:
		source, err := newTokenSource(r, authorities)
		if err != nil {
			return nil, nil, err
		}
		token, secrets = source.token, source.secrets
	}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		t, err := token(ctx)
		return oauth.Auth{Token: string(t), Extensions: extensions}, err
	}), secrets, err
}

// bearerToken is the syntax of RFC 6750.
var bearerToken = regexp.MustCompile(`^[\w.~+/-]+=*$`)

func readToken(in input) (Secret, error) {
	token, err := in.secret()
	if err == nil && !bearerToken.MatchString(string(token)) {
		return "", fmt.Errorf("%v should hold the access token alone, on one line, without quotes, JSON or the word Bearer", in)
	}
	return token, err
}

func parseExtensions(list string) (map[string]string, error) {
	extensions := map[string]string{}
	for pair := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || strings.TrimSpace(name) == "" {
			return nil, errors.New("ROLLCALL_OAUTH_EXTENSIONS takes name=value,name=value")
		}
		extensions[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return extensions, nil
}

// A tokenSource renews at half of a token's life, and uses the rest if the endpoint is down.
type tokenSource struct {
	*endpoint
	host   string
	flight singleflight.Group
	latest atomic.Pointer[grant]
}

type grant struct {
	token          Secret
	renew, expires time.Time
}

func newTokenSource(r recipe, authorities []*x509.Certificate) (*tokenSource, error) {
	var e *endpoint
	var err error
	if r.oauth.grant == mdsGrant {
		e, err = newMDSEndpoint(r.oauth.url, r.user)
	} else {
		e, err = newOAuthEndpoint(r.oauth)
	}
	if err != nil {
		return nil, err
	}
	return &tokenSource{endpoint: e, host: e.ways[0].url.Host}, e.secure(r.oauth.certs, authorities)
}

func (s *tokenSource) token(ctx context.Context) (Secret, error) {
	if g := s.latest.Load(); g != nil && time.Now().Before(g.expires) {
		if time.Now().Before(g.renew) {
			return g.token, nil
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, tokenPatience)
		defer cancel()
	}
	var err error
	select {
	case result := <-s.flight.DoChan("", func() (any, error) { return nil, s.fetch() }):
		err = result.Err
	case <-ctx.Done():
		err = s.explain(s.host, ctx.Err())
	}
	if g := s.latest.Load(); err == nil || g != nil && time.Now().Before(g.expires) {
		return g.token, nil
	}
	return "", err
}

// fetch outlives the connection that asked, so that a slow endpoint's token serves the next.
func (s *tokenSource) fetch() error {
	g, err := s.issue(context.Background())
	if err == nil {
		s.latest.Store(g)
	}
	return err
}
