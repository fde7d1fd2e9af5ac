package security

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// A profile is a recipe made ready for use.
type profile struct {
	recipe  recipe
	tls     *tlsClient     // nil without TLS
	sasl    sasl.Mechanism // nil without SASL
	secrets []Secret       // to be struck from whatever a peer says
}

func newProfile(r recipe, awsRegion string) (*profile, error) {
	p := &profile{recipe: r}
	var authorities []*x509.Certificate
	var err error
	if r.usesTLS() {
		if p.tls, err = newTLSClient(r.certs); err != nil {
			return nil, err
		}
		authorities = p.tls.authorities
	}
	switch {
	case r.mechanism.takesPassword():
		p.secrets = make([]Secret, 1)
		p.sasl, p.secrets[0], err = passwordMechanism(r.mechanism, r.user)
	case r.mechanism == GSSAPI:
		p.sasl, err = kerberosMechanism(r.kerberos)
	case r.mechanism == OAuthBearer:
		p.sasl, p.secrets, err = oauthMechanism(r, authorities)
	case r.mechanism == AWSMSKIAM:
		p.sasl, err = iamMechanism(r.aws, awsRegion)
	case r.sasl == On || r.user.given():
		err = errors.New("SASL needs a mechanism: set ROLLCALL_SASL_MECHANISM (or sasl.mechanism) to PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or GSSAPI")
	case r.oauth.clientID != "":
		err = errors.New("ROLLCALL_OAUTH_CLIENT_ID needs ROLLCALL_OAUTH_TOKEN_URL")
	}
	if err != nil && r.foreignClass != "" {
		err = fmt.Errorf("ROLLCALL_CLIENT_PROPERTIES: rollcall cannot run the Java class %s, and without it: %w", r.foreignClass, err)
	}
	return p, err
}

func passwordMechanism(m Mechanism, user userRecipe) (sasl.Mechanism, Secret, error) {
	if user.name == "" {
		return nil, "", fmt.Errorf("%s needs ROLLCALL_SASL_USERNAME, or a username in sasl.jaas.config", m)
	}
	if !user.password.given() {
		return nil, "", fmt.Errorf("%s needs ROLLCALL_SASL_PASSWORD or ROLLCALL_SASL_PASSWORD_FILE, or a password in sasl.jaas.config", m)
	}
	password, err := user.password.secret()
	auth := scram.Auth{User: user.name, Pass: string(password), IsToken: user.delegationToken}
	switch m {
	case ScramSHA256:
		return auth.AsSha256Mechanism(), password, err
	case ScramSHA512:
		return auth.AsSha512Mechanism(), password, err
	default:
		return plain.Auth{User: user.name, Pass: string(password)}.AsMechanism(), password, err
	}
}

// tokenLike is longer than any word or name, and shorter than a JWT or an AWS session token.
var tokenLike = regexp.MustCompile(`[\w.~+/=%-]{120,}`)

// quote makes a peer's words fit to show. A short secret is left: striking it
// from ordinary words would only give it away.
func (p *profile) quote(text string) string {
	const shortest = 6
	for _, secret := range p.secrets {
		if len(secret) >= shortest {
			text = strings.ReplaceAll(text, string(secret), hidden)
		}
	}
	return OneLine(tokenLike.ReplaceAllString(text, hidden))
}

// who names the identity that SASL presents.
func (p *profile) who() string {
	switch r := p.recipe; {
	case r.mechanism.takesPassword():
		return fmt.Sprintf("user %q", r.user.name)
	case r.mechanism == AWSMSKIAM:
		return "the AWS identity"
	case r.oauth.token.given():
		return "the token in " + cmp.Or(r.oauth.token.path, r.oauth.token.setting)
	case r.oauth.grant == unsecuredGrant:
		return "an unsecured token"
	case r.oauth.grant == mdsGrant:
		return fmt.Sprintf("the MDS token of %q", cmp.Or(r.user.name, "the client certificate"))
	case r.oauth.clientID == "":
		return "the token for the assertion"
	default:
		return fmt.Sprintf("the token of client %q", r.oauth.clientID)
	}
}
