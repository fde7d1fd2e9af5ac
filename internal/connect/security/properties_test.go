package security

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"rollcall/internal/connect/security/kerberos"
	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/testtool"
)

const scramProperties = `# For the tools
bootstrap.servers=kafka-1:9093,kafka-2:9093
security.protocol=SASL_SSL
sasl.mechanism=SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    username="alice" \
    password="s3cret${x}#=";
request.timeout.ms=20000
`

func jaasPassword(password string) input { return inline("the password in sasl.jaas.config", password) }

func wantRecipe(t *testing.T, content string, want recipe) {
	t.Helper()
	p, err := readProperties(file("FILE", certtest.File(t, content)))
	testtool.Must(t, err)
	got, err := p.recipe(input{})
	testtool.Must(t, err)
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(recipe{}, tlsRecipe{}, userRecipe{}, oauthRecipe{}, awsRecipe{}, input{})); diff != "" {
		t.Error(diff)
	}
}

func TestPropertiesHoweverSaved(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(scramProperties) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace("\n", "\r\n"))
	testtool.Must(t, err)
	for name, content := range map[string]string{
		"as it is":           scramProperties,
		"CRLF":               replace("\n", "\r\n"),
		"CR":                 replace("\n", "\r"),
		"byte order mark":    "\ufeff" + replace("# For the tools\n", ""),
		"UTF-16":             utf16,
		"no last line break": replace("\nrequest.timeout.ms=20000\n", ""),
		"indented":           replace("\n", "\n \t"),
		"spaces and colons":  replace("protocol=", "protocol : ", "mechanism=", "mechanism = ", "SSL\n", "SSL  \n"),
		"spaces at the ends": replace("\n", " \t\n"),
		"lower case":         replace("SASL_SSL", "sasl_ssl", "SCRAM-SHA-512", "scram-sha-512"),
		"a key given twice":  "security.protocol=PLAINTEXT\n" + scramProperties,
	} {
		t.Run(name, func(t *testing.T) {
			wantRecipe(t, content, recipe{
				bootstrap: "kafka-1:9093,kafka-2:9093", tls: On, sasl: On, mechanism: ScramSHA512,
				user: userRecipe{name: "alice", password: jaasPassword("s3cret${x}#=")},
			})
		})
	}
}

func TestPropertiesOfEachClient(t *testing.T) {
	clientSecret := inline("the client secret in sasl.jaas.config", "cs")
	for name, test := range map[string]struct {
		content string
		want    recipe
	}{
		"nothing of ours": {"# empty\nacks=all", recipe{}},
		"Java stores": {
			"security.protocol=SSL\nssl.truststore.location=/t.jks\nssl.truststore.password=a\nssl.keystore.location=/k.p12\n" +
				"ssl.keystore.password=b\nssl.key.password=c\nssl.endpoint.identification.algorithm=",
			recipe{tls: On, sasl: Off, certs: tlsRecipe{
				trust: file("ssl.truststore.location", "/t.jks"), cert: file("ssl.keystore.location", "/k.p12"),
				trustPassword: "a", storePassword: "b", keyPassword: "c", skipName: true,
			}},
		},
		"librdkafka": {
			"security.protocol=sasl_ssl\nsasl.mechanisms=PLAIN\nsasl.username=key\nsasl.password=pw\nssl.ca.location=/ca.pem",
			recipe{
				tls: On, sasl: On, mechanism: Plain, certs: tlsRecipe{trust: file("ssl.ca.location", "/ca.pem")},
				user: userRecipe{name: "key", password: inline("sasl.password", "pw")},
			},
		},
		"Latin-1 and escapes, as Java reads them": {
			"sasl.jaas.config=a.PlainLoginModule required username=\"j\xf6rg\" password=\"\\u20ac\\\\\\\\\";",
			recipe{mechanism: Plain, user: userRecipe{name: "jörg", password: jaasPassword(`€\`)}},
		},
		"SASL settings that the protocol leaves unused": {"security.protocol=PLAINTEXT\nsasl.mechanism=GSSAPI", recipe{tls: Off, sasl: Off}},
		"a delegation token": {
			"sasl.mechanism=SCRAM-SHA-256\nsasl.jaas.config=ScramLoginModule required username=id password=mac tokenauth=true;",
			recipe{mechanism: ScramSHA256, user: userRecipe{name: "id", password: jaasPassword("mac"), delegationToken: true}},
		},
		"Kafka's OAuth": {
			"sasl.oauthbearer.token.endpoint.url=https://idp/token\nsasl.jaas.config=OAuthBearerLoginModule required " +
				"clientId='id' clientSecret='cs' scope='kafka' extension_logicalCluster='lkc-1' extension_identityPoolId='p';",
			recipe{mechanism: OAuthBearer, oauth: oauthRecipe{
				url: "https://idp/token", clientID: "id", clientSecret: clientSecret, scope: "kafka", extensions: "identityPoolId=p&logicalCluster=lkc-1", rawBasic: true,
			}},
		},
		"Strimzi's OAuth": {
			`sasl.jaas.config=OAuthBearerLoginModule required oauth.client.id="id" oauth.client.secret="cs" oauth.token.endpoint.uri="https://idp/token";`,
			recipe{mechanism: OAuthBearer, oauth: oauthRecipe{url: "https://idp/token", clientID: "id", clientSecret: clientSecret}},
		},
		"a token file": {
			"sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=file:///run/token",
			recipe{mechanism: OAuthBearer, oauth: oauthRecipe{token: file("sasl.oauthbearer.token.endpoint.url", "/run/token")}},
		},
		"IAM": {
			"sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required " +
				`awsRoleArn="arn:aws:iam::1:role/r" awsRoleSessionName="n" awsRoleExternalId="x" awsProfileName="p" awsStsRegion="us-west-2";`,
			recipe{mechanism: AWSMSKIAM, aws: awsRecipe{role: "arn:aws:iam::1:role/r", sessionName: "n", externalID: "x", profile: "p", region: "us-west-2"}},
		},
		"IAM by way of OAUTHBEARER": {
			"sasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler",
			recipe{mechanism: AWSMSKIAM},
		},
	} {
		t.Run(name, func(t *testing.T) { wantRecipe(t, test.content, test.want) })
	}
}

func TestBadPropertiesAreRefusedAndNotQuoted(t *testing.T) {
	for content, advice := range map[string]string{
		"security.protocol=s3cret": "security.protocol takes",
		"sasl.mechanism=s3cret":    "sasl.mechanism takes",
		"sasl.kerberos.service.name=a\nsasl.jaas.config=Krb5LoginModule required serviceName=b;":        "serviceName and sasl.kerberos.service.name differ",
		"sasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class=com.example.Vault":               "cannot run the Java class com.example.Vault",
		"sasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class=a.TokenUserLoginCallbackHandler": "MDS login needs metadataServerUrls",
		"sasl.jaas.config=s3cret":                                                            "sasl.jaas.config: it should begin",
		`ssl.key.password=s3cret\user`:                                                       `\\u`,
		`{"security.protocol": "SSL", "password": "s3cret"}`:                                 "no Kafka client settings",
		"KafkaClient {\n password=\"s3cret\";\n};":                                           "no Kafka client settings",
		"config.providers=f\nconfig.providers.f.class=a.Vault\nssl.key.password=${f:s3cret}": "a config provider, Vault, which rollcall does not run",
		"config.providers=f\nssl.key.password=${f:/s3cret/path:k}":                           "ssl.key.password uses a config provider",
	} {
		_, err := New(Settings{ClientProperties: certtest.File(t, content)}, Options{})
		wantError(t, err, "ROLLCALL_CLIENT_PROPERTIES", advice)
	}
}

func TestWarningsOfWhatJavaReadsDifferently(t *testing.T) {
	for content, want := range map[string]string{
		scramProperties:                "",
		"bootstrap.servers=kafka:9092": "",
		strings.Replace(scramProperties, "security.protocol=SASL_SSL", "", 1):                   "speak plaintext; rollcall uses SASL_PLAINTEXT",
		"ssl.ca.location=" + certtest.File(t, "CA"):                                             "speak plaintext; rollcall uses SSL",
		scramProperties + `sasl.jaas.config=M required username=a password=\u201cs3cret\u201d;`: "curly quotes",
		scramProperties + "sasl.client.callback.handler.class=com.example.Vault":                "the Java class com.example.Vault",
	} {
		if got := strings.Join(Settings{ClientProperties: certtest.File(t, content)}.Warnings(), "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%q, want %q, for %s", got, want, content)
		}
	}
}

func TestKafkaOptsIsTheLastResort(t *testing.T) {
	t.Setenv("KAFKA_OPTS", "-Xmx1g -Djava.security.krb5.conf=/java.conf -Djava.security.auth.login.config="+certtest.File(t, `
		KafkaClient { a.ScramLoginModule required username=u password=p; a.Krb5LoginModule required useKeyTab=true keyTab="${user.home}/k" principal="u@R" serviceName=svc; };`))
	t.Setenv("KRB5_CONFIG", "/mit.conf")
	t.Setenv("KRB5CCNAME", "")
	t.Setenv("HOME", "/home/u")
	settings := Settings{ClientProperties: certtest.File(t, "security.protocol=SASL_PLAINTEXT")}
	r, err := readRecipe(settings)
	want := kerberos.Login{Principal: "u@R", Service: "svc", UseKeytab: true, Keytab: "/home/u/k", Config: "/java.conf"}
	if err != nil || r.mechanism != GSSAPI || r.kerberos != want {
		t.Errorf("%s, %+v, %v", r.mechanism, r.kerberos, err)
	}

	t.Setenv("KAFKA_OPTS", "-Djava.security.auth.login.config="+certtest.File(t, "KafkaServer { M required password=s3cret; };"))
	_, err = readRecipe(settings)
	wantError(t, err, "java.security.auth.login.config in KAFKA_OPTS", "no entry named KafkaClient")
	settings.KerberosKeytabFile = "/own"
	want = kerberos.Login{Service: "kafka", UseKeytab: true, Keytab: "/own", Config: "/mit.conf"}
	if r, err = readRecipe(settings); err != nil || r.kerberos != want {
		t.Errorf("%+v, %v", r.kerberos, err)
	}
}

func FuzzProperties(f *testing.F) {
	f.Add(scramProperties)
	f.Add("sasl.oauthbearer.token.endpoint.url=file:x\\\r\n\\u00")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parseProperties(text)
		if err == nil {
			_, err = p.recipe(input{})
		}
		if err != nil && strings.ContainsAny(err.Error(), "\r\n") {
			t.Errorf("%q is not one line", err)
		}
	})
}
