package security

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// newAssertions returns what proves the client to a token endpoint in place of a secret, or nil.
func newAssertions(r oauthRecipe) (func() (string, error), error) {
	if r.assertion.given() {
		assertion, err := r.assertion.secret()
		return func() (string, error) { return string(assertion), nil }, err
	}
	if r.claims == "" && r.grant != jwtBearerGrant {
		return nil, nil
	}
	const prefix = oauthPrefix + "assertion."
	if !r.assertionKey.given() {
		return nil, errors.New("an assertion needs " + prefix + "file or " + prefix + "private.key.file")
	}
	setting := clientProperties(r.claims.decode())
	keys, err := openStore(r.assertionKey, lock{keyPassword: Secret(setting["private.key.passphrase"])})
	if err != nil {
		return nil, err
	}
	var template struct{ Header, Payload map[string]any }
	if r.template.given() && json.Unmarshal([]byte(r.template.content), &template) != nil {
		return nil, fmt.Errorf("%v should hold JSON, with a header and a payload", r.template)
	}
	method := jwt.GetSigningMethod(strings.ToUpper(cmp.Or(setting["algorithm"], "RS256")))
	life, lifeErr := strconv.ParseInt(cmp.Or(setting["claim.exp.seconds"], "300"), 10, 32)
	lead, leadErr := strconv.ParseInt(cmp.Or(setting["claim.nbf.seconds"], "60"), 10, 32)
	switch {
	case len(keys.keys) == 0:
		return nil, fmt.Errorf("%v holds no private key", r.assertionKey)
	case method != jwt.SigningMethodRS256 && method != jwt.SigningMethodES256:
		return nil, errors.New(prefix + "algorithm takes RS256 or ES256")
	case lifeErr != nil || leadErr != nil:
		return nil, errors.New(prefix + "claim.exp.seconds and nbf.seconds take whole numbers")
	}
	sign := func() (string, error) {
		claims, now := jwt.MapClaims{}, time.Now().Unix()
		for _, name := range []string{"iss", "sub", "aud"} {
			if value := setting["claim."+name]; value != "" {
				claims[name] = value
			}
		}
		maps.Copy(claims, template.Payload)
		claims["iat"], claims["exp"], claims["nbf"] = now, now+life, now-lead
		if setting.isTrue("claim.jti.include") {
			claims["jti"] = rand.Text()
		}
		token := jwt.NewWithClaims(method, claims)
		maps.Copy(token.Header, template.Header)
		token.Header["alg"], token.Header["typ"] = method.Alg(), "JWT"
		return token.SignedString(keys.keys[0].key)
	}
	if _, err := sign(); err != nil {
		return nil, fmt.Errorf("%v holds no key for %s", r.assertionKey, method.Alg())
	}
	return sign, nil
}

// unsecuredToken is the unsigned one of Kafka's default login, from its options without "unsecuredLogin".
func unsecuredToken(option clientProperties) (Secret, error) {
	life, err := strconv.ParseInt(cmp.Or(option["LifetimeSeconds"], "3600"), 10, 64)
	now := time.Now().Unix()
	claims := jwt.MapClaims{"iat": now, "exp": now + life}
	for name, value := range option.under("StringClaim_") {
		claims[name] = value
	}
	for name, value := range option.under("NumberClaim_") {
		number, numberErr := strconv.ParseFloat(strings.TrimSpace(value), 64)
		claims[name], err = number, cmp.Or(err, numberErr)
	}
	for name, value := range option.under("ListClaim_") {
		if claims[name] = []string{}; len(value) > 1 { // the first character is the separator
			claims[name] = strings.Split(value[1:], value[:1])
		}
	}
	if err != nil {
		return "", errors.New("unsecuredLoginLifetimeSeconds and unsecuredLoginNumberClaim_ take numbers")
	}
	token, err := jwt.NewWithClaims(jwt.SigningMethodNone, claims).SignedString(jwt.UnsafeAllowNoneSignatureType)
	return Secret(token), err
}
