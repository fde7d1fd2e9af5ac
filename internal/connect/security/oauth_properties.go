package security

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"strings"

	"rollcall/internal/connect/security/javaconf"
)

const (
	oauthPrefix  = "sasl.oauthbearer."
	retrieverKey = oauthPrefix + "jwt.retriever.class"

	strimziHandler        = "JaasClientOauthLoginCallbackHandler"
	mdsUserHandler        = "TokenUserLoginCallbackHandler"
	mdsCertificateHandler = "TokenCertificateLoginCallbackHandler"
	jwtBearerRetriever    = "JwtBearerJwtRetriever"
)

// oauth knows the logins of Kafka, of Strimzi, of Confluent's Metadata Service and of librdkafka.
func (p clientProperties) oauth(login javaconf.Module) (oauthRecipe, error) {
	option, handler := clientProperties(login.Options), javaconf.ClassName(p[handlerKey])
	switch {
	case option["metadataServerUrls"] != "":
		return oauthRecipe{grant: mdsGrant, url: option["metadataServerUrls"], certs: p.certs(), extensions: option.extensions("extension_")}, nil
	case handler == mdsUserHandler, handler == mdsCertificateHandler:
		return oauthRecipe{}, errors.New("Confluent's MDS login needs metadataServerUrls in " + jaasKey) //nolint:staticcheck // a name
	case p[oauthPrefix+"token.endpoint.url"] == "" && len(option.under("unsecuredLogin")) > 0:
		return oauthRecipe{grant: unsecuredGrant, claims: encode(option.under("unsecuredLogin")), extensions: option.extensions("unsecuredLoginExtension_")}, nil
	}
	kafka := p.kafkaOAuth(option)
	isKafkas := handler == "OAuthBearerLoginCallbackHandler" && kafka.url != "" && kafka.clientSecret.given()
	if handler == strimziHandler || !isKafkas && len(option.under("oauth.")) > 0 {
		return strimziOAuth(option, handler == strimziHandler, kafka), nil
	}
	return kafka, nil
}

func (p clientProperties) kafkaOAuth(option clientProperties) oauthRecipe {
	trimmed := clientProperties{}
	for name, value := range option {
		trimmed[name] = javaconf.Trim(value)
	}
	o := oauthRecipe{
		url:      p[oauthPrefix+"token.endpoint.url"],
		clientID: cmp.Or(p[oauthPrefix+"client.credentials.client.id"], p[oauthPrefix+"client.id"], trimmed["clientId"]),
		clientSecret: cmp.Or(p.inline(oauthPrefix+"client.credentials.client.secret"), p.inline(oauthPrefix+"client.secret"),
			inline("the client secret in "+jaasKey, trimmed["clientSecret"])),
		scope:      cmp.Or(p[oauthPrefix+"scope"], trimmed["scope"]),
		extensions: option.extensions("extension_"),
		listed:     p[oauthPrefix+"extensions"],
		assertion:  p.file(oauthPrefix + "assertion.file"),
		certs:      trimmed.certs().within(jaasKey),
	}
	o.certs.skipName = false // Java's HTTPS checks the name regardless
	if javaconf.ClassName(p[retrieverKey]) == jwtBearerRetriever {
		o.grant = jwtBearerGrant
	}
	if !o.assertion.given() && (o.grant == jwtBearerGrant || p[oauthPrefix+"assertion.claim.iss"] != "") {
		o.assertionKey, o.template = p.file(oauthPrefix+"assertion.private.key.file"), p.file(oauthPrefix+"assertion.template.file")
		o.claims = encode(p.under(oauthPrefix + "assertion."))
	}
	if o.clientSecret.given() && o.claims == "" && !o.assertion.given() && p[oauthPrefix+"client.secret"] == "" && !p.isTrue(oauthPrefix+"header.urlencode") {
		// Java then encodes nothing, so a scope in the file is what goes into the form.
		o.rawBasic = true
		if scope, err := url.QueryUnescape(o.scope); err == nil {
			o.scope = scope
		}
	}
	if path := filePath(o.url); path != "" {
		o.url, o.token = "", file(oauthPrefix+"token.endpoint.url", path)
	}
	return o
}

// strimziOAuth also looks in KAFKA_OPTS and the environment, as Strimzi's handler does. But the
// file comes first, since each cluster of a daemon has its own.
func strimziOAuth(option clientProperties, ambient bool, kafka oauthRecipe) oauthRecipe {
	system := systemProperties()
	lookup := func(name string) (string, bool) {
		if value, ok := option[name]; ok || !ambient {
			return value, ok
		}
		if value, ok := system[name]; ok {
			return value, ok
		}
		return os.LookupEnv(strings.ToUpper(strings.ReplaceAll(name, ".", "_")))
	}
	get := func(name string) string {
		value, _ := lookup(name)
		return value
	}
	either := func(name string) input {
		return cmp.Or(file(name+".location", get(name+".location")), inline(name, get(name)))
	}
	algorithm, chosen := lookup("oauth.ssl.endpoint.identification.algorithm")
	o := oauthRecipe{
		url: cmp.Or(get("oauth.token.endpoint.uri"), kafka.url), token: cmp.Or(either("oauth.access.token"), kafka.token),
		clientID:     cmp.Or(get("oauth.client.id"), kafka.clientID),
		clientSecret: cmp.Or(inline("the client secret in "+jaasKey, get("oauth.client.secret")), kafka.clientSecret),
		scope:        cmp.Or(get("oauth.scope"), kafka.scope), audience: get("oauth.audience"),
		grant:     grantType(get("oauth.client.credentials.grant.type")),
		assertion: either("oauth.client.assertion"), assertionType: get("oauth.client.assertion.type"),
		extensions: cmp.Or(option.extensions("oauth.sasl.extension."), kafka.extensions), listed: kafka.listed,
		certs: tlsRecipe{
			trust: cmp.Or(inline("oauth.ssl.truststore.certificates", get("oauth.ssl.truststore.certificates")),
				file("oauth.ssl.truststore.location", get("oauth.ssl.truststore.location")), kafka.certs.trust),
			trustPassword: cmp.Or(Secret(get("oauth.ssl.truststore.password")), kafka.certs.trustPassword), skipName: chosen && algorithm == "",
		},
	}
	if o.refreshToken = either("oauth.refresh.token"); o.refreshToken.given() {
		o.grant, o.assertion = refreshGrant, input{}
	} else if o.username = get("oauth.password.grant.username"); o.username != "" {
		o.grant, o.assertion, o.password = passwordGrant, input{}, Secret(get("oauth.password.grant.password"))
	}
	return o
}

// under gives the keys that have a prefix, without it.
func (p clientProperties) under(prefix string) map[string]string {
	found := map[string]string{}
	for key, value := range p {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			found[name] = value
		}
	}
	return found
}

func (p clientProperties) extensions(prefix string) pairs { return encode(p.under(prefix)) }

// pairs are a map in a form that can be compared.
type pairs string

func encode(m map[string]string) pairs {
	values := url.Values{}
	for name, value := range m {
		values.Set(name, value)
	}
	return pairs(values.Encode())
}

func (p pairs) decode() map[string]string {
	values, _ := url.ParseQuery(string(p)) // encode made it
	m := map[string]string{}
	for name := range values {
		m[name] = values.Get(name)
	}
	return m
}

// filePath is empty for anything but a file: URL.
func filePath(location string) string {
	const scheme = "file:"
	if len(location) < len(scheme) || !strings.EqualFold(location[:len(scheme)], scheme) {
		return ""
	}
	path := strings.TrimPrefix(location[len(scheme):], "//")
	if _, err := os.Stat(path); err != nil {
		if unescaped, err := url.PathUnescape(path); err == nil {
			return unescaped
		}
	}
	return path
}

// within says where the stores were named, in errors about them.
func (r tlsRecipe) within(setting string) tlsRecipe {
	for _, in := range []*input{&r.trust, &r.cert, &r.key} {
		if in.given() {
			in.setting += " in " + setting
		}
	}
	return r
}
