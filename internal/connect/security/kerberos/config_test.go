package kerberos

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/testtool"
)

func TestConfigAsItIsShipped(t *testing.T) {
	dir := t.TempDir()
	certtest.Rewrite(t, filepath.Join(dir, "crypto-policies"), "[libdefaults]\npermitted_enctypes = aes256-cts-hmac-sha1-96 camellia256-cts-cmac\n")
	certtest.Rewrite(t, filepath.Join(dir, "site.conf"), "[libdefaults]\r\n\tdefault_realm = SITE.TEST\r\n[realms]\r\nSITE.TEST =\r\n{\r\nkdc = one\r\n}\r\n")
	certtest.Rewrite(t, filepath.Join(dir, "site.conf.rpmsave"), "[realms]\nSITE.TEST = {\nkdc = stale\n}\n")
	certtest.Rewrite(t, filepath.Join(dir, "empty"), "")
	main := certtest.File(t, "# comment\nincludedir "+dir+"/\nincludedir /not/in/this/container\n"+`
		[libdefaults]
		  default_realm = LATER.TEST
		  dns_canonicalize_hostname = fallback
		  dns_lookup_kdc = False
		; default_realm = NO
		[realms]
		  SITE.TEST = {
		    kdc = two:750 # the standby
		    auth_to_local_names = {
		      kdc = nobody
		    }
		    kdc = [::1] tcp/three
		    kdc = https://proxy/KdcProxy
		  }*
		[domain_realm]
		  .site.test = SITE.TEST
		  odd.site.test = ODD.TEST`)
	c, err := readConfig("/missing:"+main, os.ReadFile)
	testtool.Must(t, err)
	if got, want := c.kdcs("SITE.TEST"), []string{"one:88", "two:750", "[::1]:88", "three:88"}; !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
	if c.first("libdefaults", "default_realm") != "SITE.TEST" || !c.isOff("dns_lookup_kdc") || c.isOff("dns_canonicalize_hostname") {
		t.Errorf("%q", c)
	}
	for host, want := range map[string]string{"a.b.site.test": "SITE.TEST", "odd.site.test": "ODD.TEST", "a.odd.site.test": "ODD.TEST", "site.test": "", "a": ""} {
		if got := c.realmOf(host); got != want {
			t.Errorf("%s is in %q, want %q", host, got, want)
		}
	}
}

func TestBadConfig(t *testing.T) {
	circle := certtest.File(t, "")
	certtest.Rewrite(t, circle, "include "+circle)
	for path, want := range map[string]string{circle: "or itself", "/missing": `no krb5.conf at "/missing"`} {
		if _, err := readConfig(path, os.ReadFile); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func FuzzCredentials(f *testing.F) {
	cache := cacheOf(f, 0)
	for size := range cache {
		f.Add(cache[:size])
	}
	f.Add(keytabOf(f, "s3cret")[:50])
	f.Fuzz(func(t *testing.T, data []byte) {
		if tgt, err := parseCache(data); err == nil && len(data) < len(cache) && string(data) == string(cache[:len(data)]) {
			t.Errorf("half a cache holds %+v", tgt)
		}
		_, _ = parseKeytab(data, principal{})
	})
}
