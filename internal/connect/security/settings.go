// Package security opens connections to Kafka: TCP, TLS and SASL. It rereads
// credentials as they are rotated, and explains each failure in one line.
package security

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Settings say how to connect. Each one that is set overrides what the
// client.properties file says of the same thing.
type Settings struct {
	ClientProperties string `env:"ROLLCALL_CLIENT_PROPERTIES" help:"A client.properties file, as Kafka's own tools take it."`

	TLS           Switch `env:"ROLLCALL_TLS" help:"Use TLS. Any other TLS setting implies it."`
	TLSCAFile     string `env:"ROLLCALL_TLS_CA_FILE" help:"The CAs to trust, in place of the system's: a file, or a directory of .crt and .pem files."`
	TLSCertFile   string `env:"ROLLCALL_TLS_CERT_FILE" help:"The client certificate, for mutual TLS."`
	TLSKeyFile    string `env:"ROLLCALL_TLS_KEY_FILE" help:"Its key, unless the certificate's file holds it."`
	TLSKeyPass    Secret `env:"ROLLCALL_TLS_KEY_PASSWORD" verbatim:"true" help:"The password of an encrypted key or key store."`
	TLSServerName string `env:"ROLLCALL_TLS_SERVER_NAME" help:"The name to expect in every broker's certificate."`
	TLSSkipVerify bool   `env:"ROLLCALL_TLS_INSECURE_SKIP_VERIFY" help:"Accept any certificate from the brokers."`

	Mechanism    Mechanism `env:"ROLLCALL_SASL_MECHANISM" help:"PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, GSSAPI (Kerberos) or AWS_MSK_IAM."`
	Username     string    `env:"ROLLCALL_SASL_USERNAME" help:"The user, for PLAIN and SCRAM; the principal, for GSSAPI."`
	Password     Secret    `env:"ROLLCALL_SASL_PASSWORD" verbatim:"true" help:"The user's password."`
	PasswordFile string    `env:"ROLLCALL_SASL_PASSWORD_FILE" help:"A file that holds the password."`

	OAuthTokenFile        string `env:"ROLLCALL_OAUTH_TOKEN_FILE" help:"A file that holds an OAUTHBEARER token."`
	OAuthTokenURL         string `env:"ROLLCALL_OAUTH_TOKEN_URL" help:"The endpoint that gives tokens for client credentials."`
	OAuthClientID         string `env:"ROLLCALL_OAUTH_CLIENT_ID" help:"The OAuth client."`
	OAuthClientSecret     Secret `env:"ROLLCALL_OAUTH_CLIENT_SECRET" verbatim:"true" help:"The client's secret."`
	OAuthClientSecretFile string `env:"ROLLCALL_OAUTH_CLIENT_SECRET_FILE" help:"A file that holds the client's secret."`
	OAuthScope            string `env:"ROLLCALL_OAUTH_SCOPE" help:"The scopes to ask for, with spaces between them."`
	OAuthExtensions       string `env:"ROLLCALL_OAUTH_EXTENSIONS" help:"SASL extensions, as name=value,name=value."`

	KerberosKeytabFile  string `env:"ROLLCALL_KERBEROS_KEYTAB_FILE" help:"A keytab, for GSSAPI. Without one, the ticket cache serves."`
	KerberosServiceName string `env:"ROLLCALL_KERBEROS_SERVICE_NAME" help:"The first part of the brokers' principals, if it is not kafka."`
	KerberosConfigFile  string `env:"ROLLCALL_KERBEROS_CONFIG_FILE" help:"A krb5.conf, in place of the one that Java or kinit would find."`

	AWSRoleARN string `env:"ROLLCALL_AWS_ROLE_ARN" help:"A role to assume, for AWS_MSK_IAM and the MSK API."`
}

// A Secret prints as a placeholder, however it is formatted or marshalled.
type Secret string

const hidden = "[hidden]"

// Format implements fmt.Formatter.
func (s Secret) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(s.shown())) }

// MarshalText implements encoding.TextMarshaler.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.shown()), nil }

func (s Secret) shown() string {
	if s == "" {
		return ""
	}
	return hidden
}

// A Switch is a boolean that may be left to other settings to decide.
type Switch uint8

// The positions of a Switch.
const (
	Unset Switch = iota
	On
	Off
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Switch) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "true", "t", "1", "yes", "y", "on", "enabled":
		*s = On
	case "false", "f", "0", "no", "n", "off", "disabled":
		*s = Off
	default:
		return errors.New("takes true or false")
	}
	return nil
}

// Mechanism is a SASL mechanism, as Kafka spells it.
type Mechanism string

// The supported mechanisms.
const (
	Plain       Mechanism = "PLAIN"
	ScramSHA256 Mechanism = "SCRAM-SHA-256"
	ScramSHA512 Mechanism = "SCRAM-SHA-512"
	OAuthBearer Mechanism = "OAUTHBEARER"
	GSSAPI      Mechanism = "GSSAPI"
	AWSMSKIAM   Mechanism = "AWS_MSK_IAM"
)

// UnmarshalText takes a mechanism in any letter case, with any separators.
func (m *Mechanism) UnmarshalText(text []byte) error {
	bare := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	known := []Mechanism{Plain, ScramSHA256, ScramSHA512, OAuthBearer, GSSAPI, AWSMSKIAM}
	i := slices.IndexFunc(known, func(k Mechanism) bool { return strings.EqualFold(bare(string(k)), bare(string(text))) })
	if i < 0 {
		return errors.New("takes PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, GSSAPI (Kerberos) or AWS_MSK_IAM")
	}
	*m = known[i]
	return nil
}

func (m Mechanism) takesPassword() bool { return m == Plain || m == ScramSHA256 || m == ScramSHA512 }
