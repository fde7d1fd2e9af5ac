package security

import (
	"cmp"
	"errors"
	"net"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"

	"rollcall/internal/connect/security/javaconf"
	"rollcall/internal/connect/security/kerberos"
)

const kerberosPrefix = "sasl.kerberos."

// kerberos knows the options of Krb5LoginModule, and librdkafka's names.
func (p clientProperties) kerberos(login javaconf.Module) (kerberos.Login, error) {
	option := clientProperties(login.Options)
	inJAAS, inProperties := option["serviceName"], p[kerberosPrefix+"service.name"]
	if inJAAS != "" && inProperties != "" && inJAAS != inProperties {
		return kerberos.Login{}, errors.New("the JAAS option serviceName and sasl.kerberos.service.name differ: keep one")
	}
	keytab := cmp.Or(option["keyTab"], p[kerberosPrefix+"keytab"])
	return kerberos.Login{
		Principal: cmp.Or(option["principal"], p[kerberosPrefix+"principal"]), Service: cmp.Or(inJAAS, inProperties),
		UseCache: option.isTrue("useTicketCache"), Cache: option["ticketCache"],
		UseKeytab: option.isTrue("useKeyTab") || keytab != "" && option["useKeyTab"] == "", Keytab: cmp.Or(filePath(keytab), keytab),
	}, nil
}

func (r *recipe) overrideKerberos(s Settings) {
	if s.KerberosKeytabFile != "" {
		r.mechanism = cmp.Or(s.Mechanism, GSSAPI)
	}
	if r.mechanism != GSSAPI {
		return
	}
	k, system := &r.kerberos, systemProperties()
	if s.KerberosKeytabFile != "" {
		k.UseCache, k.UseKeytab, k.Keytab = false, true, s.KerberosKeytabFile
	}
	k.Principal = strings.TrimSpace(cmp.Or(s.Username, k.Principal))
	k.Service = cmp.Or(s.KerberosServiceName, k.Service, "kafka")
	k.UseCache, k.Cache = k.UseCache || !k.UseKeytab, cmp.Or(k.Cache, os.Getenv("KRB5CCNAME"))
	if k.Config = s.KerberosConfigFile; k.Config == "" {
		k.Config = cmp.Or(system["java.security.krb5.conf"], os.Getenv("KRB5_CONFIG"))
		k.Realm, k.KDCs = system["java.security.krb5.realm"], system["java.security.krb5.kdc"]
	}
}

// kerberosMechanism reads its own files, so that its tickets outlive a change in them.
func kerberosMechanism(l kerberos.Login) (sasl.Mechanism, error) {
	return kerberos.New(l, kerberos.Options{
		Dial: new(net.Dialer).DialContext, Resolver: net.DefaultResolver,
		ReadFile: func(path string) ([]byte, error) {
			content, err := readFile(path)
			return content, withoutPath(err)
		},
	})
}
