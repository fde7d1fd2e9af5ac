package security

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"

	"rollcall/internal/connect/security/javaconf"
)

// clientProperties are those of Kafka's Java client, or of librdkafka.
type clientProperties map[string]string

const (
	jaasKey     = "sasl.jaas.config"
	handlerKey  = "sasl.login.callback.handler.class"
	jaasFileKey = "java.security.auth.login.config"
)

// readProperties reads a client.properties file, if one is given.
// No error quotes a value, since any line may hold a secret.
func readProperties(in input) (clientProperties, error) {
	if err := in.read(); err != nil {
		return nil, err
	}
	// Kafka's tools read ISO 8859-1, and the same file must mean the same password.
	p, err := parseProperties(in.text(charmap.ISO8859_1.NewDecoder()))
	if err != nil {
		return nil, fmt.Errorf("%v: %w", in, err)
	}
	return p, nil
}

func parseProperties(text string) (clientProperties, error) {
	all, err := javaconf.Properties(text)
	if err != nil {
		return nil, err
	}
	p, keys := clientProperties{}, slices.Sorted(maps.Keys(all))
	for _, key := range keys {
		if isSecurityKey(key) || key == "security.protocol" || key == "bootstrap.servers" {
			value, err := resolve(all[key], all)
			if err != nil {
				return nil, fmt.Errorf("%s %w", OneLine(key), err)
			}
			p[key] = javaconf.Trim(value)
		}
	}
	if len(p) == 0 && slices.ContainsFunc(keys, func(key string) bool { return !isPropertyName(key) }) {
		return nil, errors.New("it holds no Kafka client settings, such as security.protocol")
	}
	return p, nil
}

func isSecurityKey(key string) bool {
	return strings.HasPrefix(key, "ssl.") || strings.HasPrefix(key, "sasl.")
}

func isPropertyName(key string) bool {
	return strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789._") == ""
}

// systemProperties are those that Kafka's tools would be started with.
func systemProperties() map[string]string {
	system := map[string]string{"user.home": os.Getenv("HOME"), "user.name": os.Getenv("USER")}
	maps.Copy(system, javaconf.SystemProperties(os.Getenv("KAFKA_OPTS")))
	return system
}

// recipe takes the login from the JAAS file of KAFKA_OPTS if asked to, and otherwise from sasl.jaas.config.
func (p clientProperties) recipe(jaasFile input) (recipe, error) {
	r := recipe{bootstrap: p["bootstrap.servers"], certs: p.certs()}
	switch strings.ToUpper(p["security.protocol"]) {
	case "PLAINTEXT":
		r.tls, r.sasl = Off, Off
	case "SSL":
		r.tls, r.sasl = On, Off
	case "SASL_PLAINTEXT":
		r.tls, r.sasl = Off, On
	case "SASL_SSL":
		r.tls, r.sasl = On, On
	case "":
		if r.certs.trust.given() || r.certs.cert.given() {
			r.tls = On
		}
	default:
		return r, errors.New("security.protocol takes PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
	}
	if r.tls == On {
		r.certs = r.certs.orJVMTrust()
	}
	if r.sasl == Off {
		return r, nil
	}
	login, err := p.login(jaasFile)
	if err == nil {
		err = p.addSASL(&r, login)
	}
	return r, err
}

func (p clientProperties) certs() tlsRecipe {
	algorithm, chosen := p["ssl.endpoint.identification.algorithm"]
	return tlsRecipe{
		trust:         cmp.Or(p.inline("ssl.truststore.certificates"), p.file("ssl.truststore.location"), p.file("ssl.ca.location")),
		cert:          cmp.Or(p.inline("ssl.keystore.certificate.chain"), p.file("ssl.keystore.location"), p.file("ssl.certificate.location")),
		key:           cmp.Or(p.inline("ssl.keystore.key"), p.file("ssl.key.location")),
		trustPassword: Secret(p["ssl.truststore.password"]),
		storePassword: Secret(p["ssl.keystore.password"]),
		keyPassword:   Secret(p["ssl.key.password"]),
		skipName:      chosen && (algorithm == "" || strings.EqualFold(algorithm, "none")),
	}
}

// orJVMTrust falls back on the trust store of KAFKA_OPTS. Java passes over one that is missing.
func (r tlsRecipe) orJVMTrust() tlsRecipe {
	const key = "javax.net.ssl.trustStore"
	system := systemProperties()
	if _, err := os.Stat(system[key]); err == nil && !r.trust.given() {
		r.trust, r.trustPassword = file(key+" in KAFKA_OPTS", system[key]), Secret(system[key+"Password"])
	}
	return r
}

func (p clientProperties) inline(key string) input { return inline(key, p[key]) }
func (p clientProperties) file(key string) input   { return file(key, p[key]) }
func (p clientProperties) isTrue(key string) bool  { return strings.EqualFold(p[key], "true") }

// jaasFile is not given unless Java would read it.
func (p clientProperties) jaasFile() input {
	if p[jaasKey] != "" || !strings.HasPrefix(strings.ToUpper(p["security.protocol"]), "SASL_") {
		return input{}
	}
	path := strings.TrimPrefix(systemProperties()[jaasFileKey], "=")
	return file(jaasFileKey+" in KAFKA_OPTS", cmp.Or(filePath(path), path))
}

func (p clientProperties) login(jaasFile input) (javaconf.Module, error) {
	if !jaasFile.given() {
		if p[jaasKey] == "" {
			return javaconf.Module{}, nil
		}
		login, err := javaconf.JAAS(p[jaasKey])
		if err != nil {
			return login, fmt.Errorf("%s: %w", jaasKey, err)
		}
		return login, nil
	}
	if err := jaasFile.read(); err != nil {
		return javaconf.Module{}, err
	}
	modules, err := javaconf.JAASFile(jaasFile.text(transform.Nop), "KafkaClient", systemProperties())
	if err != nil {
		return javaconf.Module{}, fmt.Errorf("%v: %w", jaasFile, err)
	}
	// An entry may hold a module for each mechanism.
	family, _, _ := strings.Cut(strings.ToLower(cmp.Or(p["sasl.mechanism"], string(GSSAPI))), "-")
	class := strings.Replace(family, "gssapi", "krb5", 1) + "loginmodule"
	return modules[max(0, slices.IndexFunc(modules, func(m javaconf.Module) bool { return strings.EqualFold(m.Class, class) }))], nil
}

func (p clientProperties) addSASL(r *recipe, login javaconf.Module) (err error) {
	if r.mechanism, err = p.mechanism(login); err != nil {
		return err
	}
	option := login.Options
	r.user = userRecipe{
		name:            cmp.Or(option["username"], p["sasl.username"]),
		password:        cmp.Or(inline("the password in "+jaasKey, option["password"]), p.inline("sasl.password")),
		delegationToken: strings.EqualFold(option["tokenauth"], "true"),
	}
	r.aws = awsRecipe{
		role: option["awsRoleArn"], sessionName: option["awsRoleSessionName"], externalID: option["awsRoleExternalId"],
		profile: option["awsProfileName"], region: option["awsStsRegion"],
	}
	r.foreignClass = foreignClass(login.Class, p[handlerKey], p["sasl.client.callback.handler.class"], p["sasl.login.class"], p[retrieverKey])
	if r.oauth, err = p.oauth(login); err != nil || r.mechanism != GSSAPI {
		return err
	}
	r.kerberos, err = p.kerberos(login)
	return err
}

func (p clientProperties) mechanism(login javaconf.Module) (Mechanism, error) {
	name := cmp.Or(p["sasl.mechanism"], p["sasl.mechanisms"])
	switch {
	// MSK takes the same identity by either mechanism, on the same port.
	case login.Class == "IAMLoginModule", javaconf.ClassName(p[handlerKey]) == "IAMOAuthBearerLoginCallbackHandler":
		return AWSMSKIAM, nil
	case name == "" && login.Class == "" && p["sasl.username"] == "" && cmp.Or(p[kerberosPrefix+"service.name"], p[kerberosPrefix+"keytab"]) != "":
		return GSSAPI, nil
	case name == "":
		return map[string]Mechanism{"PlainLoginModule": Plain, "OAuthBearerLoginModule": OAuthBearer, "Krb5LoginModule": GSSAPI}[login.Class], nil
	}
	var m Mechanism
	if err := m.UnmarshalText([]byte(name)); err != nil {
		return "", fmt.Errorf("sasl.mechanism %w", err)
	}
	return m, nil
}

// foreignClass is the first that rollcall has no counterpart of.
func foreignClass(classes ...string) string {
	known := []string{
		"", "PlainLoginModule", "ScramLoginModule", "OAuthBearerLoginModule", "Krb5LoginModule", "IAMLoginModule",
		"OAuthBearerLoginCallbackHandler", "OAuthBearerUnsecuredLoginCallbackHandler", strimziHandler, mdsUserHandler, mdsCertificateHandler,
		"IAMOAuthBearerLoginCallbackHandler", "IAMClientCallbackHandler", "DefaultSslEngineFactory",
		"DefaultJwtRetriever", "ClientCredentialsJwtRetriever", "FileJwtRetriever", jwtBearerRetriever,
	}
	for _, class := range classes {
		if !slices.Contains(known, javaconf.ClassName(class)) {
			return OneLine(class)
		}
	}
	return ""
}

// Warnings say where the client.properties file means one thing to rollcall, and another to Java.
func (s Settings) Warnings() []string {
	p, err := readProperties(s.propertiesFile())
	if err != nil {
		return nil
	}
	r, err := readRecipe(s)
	if err != nil {
		return nil
	}
	var warnings []string
	if _, set := p["security.protocol"]; !set && slices.ContainsFunc(slices.Collect(maps.Keys(p)), isSecurityKey) {
		const unset = "%v has SASL or TLS keys and no security.protocol, so Kafka's own tools ignore them and speak plaintext; rollcall uses %s: set security.protocol to what you mean"
		warnings = append(warnings, fmt.Sprintf(unset, s.propertiesFile(), r.protocol()))
	}
	if strings.HasPrefix(r.user.name, "“") || strings.HasPrefix(string(r.user.password.content), "“") {
		warnings = append(warnings, "the user name or password stands in curly quotes, which are sent as part of it: use straight ones")
	}
	if class := cmp.Or(r.foreignClass, foreignClass(p["ssl.engine.factory.class"])); class != "" {
		warnings = append(warnings, fmt.Sprintf("%v names the Java class %s, which rollcall does not run: it goes by the other settings alone", s.propertiesFile(), class))
	}
	return warnings
}
