package security

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/testtool"
)

func TestMechanismsAsPeopleSpellThem(t *testing.T) {
	for text, want := range map[string]Mechanism{
		"plain": Plain, "scram-sha-256": ScramSHA256, "SCRAM_SHA_512": ScramSHA512, "scram-sha512": ScramSHA512,
		"OAuthBearer": OAuthBearer, "aws-msk-iam": AWSMSKIAM, "scram": "", "gssapi": GSSAPI,
	} {
		var got Mechanism
		if err := got.UnmarshalText([]byte(text)); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: %q, %v", text, got, err)
		}
	}
}

func TestBadSettingsNameTheirVariable(t *testing.T) {
	ca := certtest.NewCA(t, "CA")
	someFile := certtest.File(t, "s3cret")
	for _, test := range []struct {
		settings Settings
		want     string
	}{
		{Settings{Username: "alice", Password: "s3cret"}, "set ROLLCALL_SASL_MECHANISM"},
		{Settings{Mechanism: Plain, Password: "s3cret"}, "PLAIN needs ROLLCALL_SASL_USERNAME"},
		{Settings{Mechanism: ScramSHA512, Username: "alice"}, "needs ROLLCALL_SASL_PASSWORD or"},
		{Settings{Password: "s3cret", PasswordFile: someFile}, "ROLLCALL_SASL_PASSWORD_FILE are both set"},
		{Settings{PasswordFile: someFile + ".gone"}, "no such file"},
		{Settings{PasswordFile: "s3cret-in-the-wrong-variable"}, "ROLLCALL_SASL_PASSWORD_FILE: cannot read"},
		{Settings{OAuthTokenFile: "s3cret.in.theWrongVariable"}, "ROLLCALL_OAUTH_TOKEN_FILE: cannot read"},
		{Settings{ClientProperties: "security.protocol=SSL\nssl.key.password=s3cret"}, "path of a file, not its content"},
		{Settings{PasswordFile: t.TempDir()}, "not a regular file"},
		{Settings{PasswordFile: certtest.File(t, "")}, "it is empty"},
		{Settings{Mechanism: Plain, Username: "alice", PasswordFile: certtest.File(t, "\r\n")}, "is empty"},
		{Settings{TLSCAFile: certtest.File(t, make([]byte, maxFileSize+1))}, "larger than 4 MiB"},
		{Settings{TLSCAFile: "/etc/kafka/no-such-ca.pem"}, `ROLLCALL_TLS_CA_FILE: cannot read "/etc/kafka/no-such-ca.pem"`},
		{Settings{TLSCAFile: t.TempDir()}, "no .crt or .pem file"},
		{Settings{TLSCAFile: certtest.File(t, ca.KeyPEM())}, "holds no certificate"},
		{Settings{TLSCertFile: certtest.File(t, ca.CertPEM()), TLSKeyFile: ca.KeyPEM()}, "ROLLCALL_TLS_KEY_FILE takes the path of a file"},
		{Settings{Mechanism: GSSAPI, Password: "s3cret"}, "GSSAPI takes no ROLLCALL_SASL_PASSWORD"},
		{Settings{KerberosKeytabFile: someFile, KerberosConfigFile: certtest.File(t, "")}, "is not a keytab"},
		{Settings{TLSKeyFile: someFile}, "needs ROLLCALL_TLS_CERT_FILE"},
		{Settings{TLS: Off, TLSServerName: "kafka"}, "ROLLCALL_TLS is false"},
		{Settings{Mechanism: OAuthBearer}, "needs ROLLCALL_OAUTH_TOKEN_FILE or"},
		{Settings{OAuthTokenFile: someFile, OAuthTokenURL: "https://idp"}, "are both set"},
		{Settings{OAuthTokenFile: certtest.File(t, `{"access_token":"s3cret"}`)}, "the access token alone"},
		{Settings{OAuthTokenFile: certtest.File(t, "Bearer s3cret")}, "the access token alone"},
		{Settings{OAuthTokenFile: someFile, OAuthExtensions: "s3cret"}, "ROLLCALL_OAUTH_EXTENSIONS takes"},
		{Settings{OAuthTokenURL: "id:s3cret@idp/token"}, "begins with https://"},
		{Settings{OAuthTokenURL: "https://idp", OAuthClientID: "id"}, "ROLLCALL_OAUTH_CLIENT_SECRET"},
		{Settings{OAuthClientID: "id", OAuthClientSecret: "s3cret"}, "needs ROLLCALL_OAUTH_TOKEN_URL"},
		{Settings{Mechanism: AWSMSKIAM, AWSRoleARN: "rollcall"}, "ROLLCALL_AWS_ROLE_ARN"},
	} {
		_, err := New(test.settings, Options{})
		wantError(t, err, test.want)
	}
}

func TestSettingsOverrideTheProperties(t *testing.T) {
	ca := certtest.File(t, certtest.NewCA(t, "CA").CertPEM())
	properties := certtest.File(t, scramProperties+"ssl.truststore.location=/on/another/host.jks\nssl.endpoint.identification.algorithm=\n")

	r, err := readRecipe(Settings{ClientProperties: properties, TLSCAFile: ca, TLSServerName: "kafka", Password: "other"})
	testtool.Must(t, err)
	if r.certs.trust.path != ca || r.certs.skipName || r.user.name != "alice" || r.user.password.content != "other" || r.mechanism != ScramSHA512 {
		t.Errorf("%+v", r)
	}
	if r, err = readRecipe(Settings{ClientProperties: properties, TLS: Off}); err != nil || r.usesTLS() {
		t.Errorf("TLS was not turned off: %v", err)
	}
}

func TestSecretFilesHoweverSaved(t *testing.T) {
	for content, want := range map[string]Secret{
		"pä ss": "pä ss", "pw\n": "pw", "pw\r\n\r\n": "pw", "\ufeffpw": "pw", "\xff\xfep\x00w\x00\r\x00\n\x00": "pw", " pw \n \n": "pw",
	} {
		if got, err := (input{path: "file", content: Secret(content)}).secret(); got != want || err != nil {
			t.Errorf("%q: %q, %v", content, string(got), err)
		}
	}
	if got, err := readToken(input{path: "file", content: "\n  a.b-c_d.\t\r\n"}); got != "a.b-c_d." || err != nil {
		t.Errorf("%q, %v", string(got), err)
	}
}

func TestSettingsNeverPrintASecret(t *testing.T) {
	var s Settings
	for field, value := range reflect.ValueOf(&s).Elem().Fields() {
		if name := field.Tag.Get("env"); strings.HasSuffix(name, "_PASSWORD") || strings.HasSuffix(name, "_SECRET") {
			value.SetString(secretMark)
		}
	}
	var shown strings.Builder
	fmt.Fprintf(&shown, "%v %+v %#v %s %q", s, s, s, s.Password, s.Password)
	testtool.Must(t, json.NewEncoder(&shown).Encode(s))
	logger := zerolog.New(&shown)
	logger.Info().Interface("settings", s).Send()
	wantNoSecret(t, shown.String())
	if got := strings.Count(shown.String(), hidden); got != 5*3+2 {
		t.Errorf("%d placeholders in %s", got, &shown)
	}
}
