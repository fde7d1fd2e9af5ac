package security

import (
	"cmp"
	"errors"
	"fmt"

	"rollcall/internal/connect/security/kerberos"
)

// A recipe is the settings and the properties file merged, with the content of
// every file that they name. It is comparable, which is how rotation is noticed.
type recipe struct {
	bootstrap string
	tls, sasl Switch
	certs     tlsRecipe
	mechanism Mechanism
	user      userRecipe
	oauth     oauthRecipe
	aws       awsRecipe
	kerberos  kerberos.Login
	// foreignClass is Java code that the file would have log in.
	foreignClass string
}

type tlsRecipe struct {
	trust, cert, key                          input
	trustPassword, storePassword, keyPassword Secret
	serverName                                string
	skipName, skipVerify                      bool
}

type userRecipe struct {
	name            string
	password        input
	delegationToken bool
}

func (u userRecipe) given() bool { return u.name != "" || u.password.given() }

type oauthRecipe struct {
	token input // in place of all that gets one

	url             string
	certs           tlsRecipe
	grant           grantType
	scope, audience string

	clientID     string
	clientSecret input
	// rawBasic sends the two without URL encoding.
	rawBasic bool

	refreshToken input
	username     string
	password     Secret

	assertion, assertionKey, template input
	assertionType                     string
	// claims are the settings of a JWT that is made here.
	claims pairs

	// The SASL extensions are options of JAAS, or else listed as name=value,name=value.
	extensions pairs
	listed     string
}

type awsRecipe struct {
	role, sessionName, externalID, profile, region string
}

// readRecipe reads every file that the settings lead to.
func readRecipe(s Settings) (recipe, error) {
	if err := s.checkContradictions(); err != nil {
		return recipe{}, err
	}
	p, err := readProperties(s.propertiesFile())
	if err != nil {
		return recipe{}, err
	}
	r, err := s.merge(p, input{})
	// KAFKA_OPTS may be meant for a broker on the same host, so its file is the last resort.
	if jaasFile := p.jaasFile(); err == nil && jaasFile.given() && !r.hasCredentials() {
		r, err = s.merge(p, jaasFile)
	}
	if err != nil {
		return recipe{}, err
	}
	inputs := []*input{&r.certs.trust, &r.certs.cert, &r.certs.key, &r.user.password, &r.oauth.token, &r.oauth.clientSecret}
	if o := &r.oauth; r.mechanism == OAuthBearer && !o.token.given() {
		inputs = append(inputs, &o.certs.trust, &o.certs.cert, &o.certs.key, &o.refreshToken, &o.assertion, &o.assertionKey, &o.template)
	}
	for _, in := range inputs {
		if err := in.read(); err != nil {
			return recipe{}, err
		}
	}
	return r, nil
}

func (s Settings) propertiesFile() input {
	return file("ROLLCALL_CLIENT_PROPERTIES", s.ClientProperties)
}

func (s Settings) merge(p clientProperties, jaasFile input) (recipe, error) {
	r, err := p.recipe(jaasFile)
	if err != nil {
		return recipe{}, fmt.Errorf("%v: %w", s.propertiesFile(), err)
	}
	r.overrideTLS(s)
	r.overrideSASL(s)
	r.overrideKerberos(s)
	return r, nil
}

func (r recipe) hasCredentials() bool {
	return r.user.password.given() || r.oauth.token.given() || r.oauth.clientSecret.given() || r.kerberos.Keytab != "" || r.mechanism == AWSMSKIAM
}

func (s Settings) checkContradictions() error {
	const both = "%[1]s and %[1]s_FILE are both set: keep one"
	switch {
	case s.Password != "" && s.PasswordFile != "":
		return fmt.Errorf(both, "ROLLCALL_SASL_PASSWORD")
	case s.OAuthClientSecret != "" && s.OAuthClientSecretFile != "":
		return fmt.Errorf(both, "ROLLCALL_OAUTH_CLIENT_SECRET")
	case s.OAuthTokenFile != "" && s.OAuthTokenURL != "":
		return errors.New("ROLLCALL_OAUTH_TOKEN_FILE and ROLLCALL_OAUTH_TOKEN_URL are both set: keep one")
	case s.TLS == Off && s.impliesTLS():
		return errors.New("ROLLCALL_TLS is false, but other ROLLCALL_TLS_ settings ask for TLS: remove one or the other")
	case s.Mechanism == GSSAPI && (s.Password != "" || s.PasswordFile != ""):
		return errors.New("GSSAPI takes no ROLLCALL_SASL_PASSWORD: set ROLLCALL_KERBEROS_KEYTAB_FILE, or run kinit")
	case s.TLSKeyFile != "" && s.TLSCertFile == "":
		return errors.New("ROLLCALL_TLS_KEY_FILE needs ROLLCALL_TLS_CERT_FILE")
	}
	return nil
}

func (s Settings) impliesTLS() bool {
	return cmp.Or(s.TLSCAFile, s.TLSCertFile, s.TLSKeyFile, s.TLSServerName) != "" || s.TLSSkipVerify
}

func (r *recipe) overrideTLS(s Settings) {
	if s.impliesTLS() {
		r.tls = On
	}
	r.tls = cmp.Or(s.TLS, r.tls)
	if r.tls == Off {
		r.certs = tlsRecipe{}
		return
	}
	c := &r.certs
	if s.TLSCAFile != "" {
		c.trust, c.trustPassword = file("ROLLCALL_TLS_CA_FILE", s.TLSCAFile), ""
		c.trust.takesDirectory = true
	}
	if s.TLSCertFile != "" {
		c.cert, c.key = file("ROLLCALL_TLS_CERT_FILE", s.TLSCertFile), file("ROLLCALL_TLS_KEY_FILE", s.TLSKeyFile)
		c.storePassword, c.keyPassword = "", ""
	}
	c.keyPassword = cmp.Or(s.TLSKeyPass, c.keyPassword)
	c.serverName, c.skipVerify = s.TLSServerName, s.TLSSkipVerify
	c.skipName = c.skipName && s.TLSServerName == ""
}

func (r *recipe) overrideSASL(s Settings) {
	u, o := &r.user, &r.oauth
	u.name = cmp.Or(s.Username, u.name)
	u.password = cmp.Or(inline("ROLLCALL_SASL_PASSWORD", s.Password), secretFile("ROLLCALL_SASL_PASSWORD_FILE", s.PasswordFile), u.password)
	if s.OAuthTokenFile != "" || s.OAuthTokenURL != "" {
		o.token, o.url = secretFile("ROLLCALL_OAUTH_TOKEN_FILE", s.OAuthTokenFile), s.OAuthTokenURL
		r.mechanism = OAuthBearer
		if o.grant == mdsGrant || o.grant == unsecuredGrant {
			o.grant, o.claims, o.certs = "", "", tlsRecipe{}
		}
	}
	o.clientID = cmp.Or(s.OAuthClientID, o.clientID)
	o.clientSecret = cmp.Or(inline("ROLLCALL_OAUTH_CLIENT_SECRET", s.OAuthClientSecret),
		secretFile("ROLLCALL_OAUTH_CLIENT_SECRET_FILE", s.OAuthClientSecretFile), o.clientSecret)
	o.scope = cmp.Or(s.OAuthScope, o.scope)
	if s.OAuthExtensions != "" {
		o.extensions, o.listed = "", s.OAuthExtensions
	}
	r.aws.role = cmp.Or(s.AWSRoleARN, r.aws.role)
	r.mechanism = cmp.Or(s.Mechanism, r.mechanism)
}

// usesTLS takes IAM to imply TLS, since MSK offers it on no other kind of port.
func (r recipe) usesTLS() bool { return r.tls == On || r.tls == Unset && r.mechanism == AWSMSKIAM }

// protocol is the security.protocol that says the same.
func (r recipe) protocol() string {
	protocol := "PLAINTEXT"
	if r.usesTLS() {
		protocol = "SSL"
	}
	if r.mechanism != "" {
		return "SASL_" + protocol
	}
	return protocol
}

// Choices are what the settings decide, and so what is left for MSK to supply.
type Choices struct {
	// Bootstrap is bootstrap.servers, from the properties file.
	Bootstrap string
	TLS, SASL Switch
	Mechanism Mechanism
	// User and Certificate are set when one is given.
	User, Certificate bool
}

// Choices reads the files that the settings name.
func (s Settings) Choices() (Choices, error) {
	r, err := readRecipe(s)
	return Choices{
		Bootstrap: r.bootstrap, TLS: r.tls, SASL: r.sasl, Mechanism: r.mechanism,
		User: r.user.given(), Certificate: r.certs.cert.given(),
	}, err
}
