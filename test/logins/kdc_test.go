//go:build logins

package logins_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/testtool"
)

// The brokers' realm and another are children of a third, as in a forest.
const realm, parentRealm, farRealm = "KAFKA.CORP.TEST", "CORP.TEST", "USERS.CORP.TEST"

// A kdc is MIT's, on loopback. Nothing that it is configured with looks anything up in DNS.
type kdc struct {
	*testtool.Process
	dir, address string
	// config is a krb5.conf as Red Hat ships it, with the realms in an included directory.
	config string
	// libraries are those that were unpacked with it.
	libraries string
}

func startKDC(t *testing.T) *kdc {
	t.Helper()
	k := &kdc{Process: testtool.NewProcess(t, "krb5kdc", 10), dir: t.TempDir(), address: testtool.Addr(t)}
	program, err := filepath.EvalSymlinks(testtool.Path(t, "krb5kdc"))
	testtool.Must(t, err)
	found, _ := filepath.Glob(filepath.Join(program, "../../lib/*/krb5"))
	if len(found) == 0 {
		t.Fatal("the KDC has no plugins beside it: run `make tools-kerberos`")
	}
	k.libraries, k.config = filepath.Dir(found[0]), k.path("krb5.conf")

	var clients, servers string
	for _, name := range []string{realm, parentRealm, farRealm} {
		clients += fmt.Sprintf(" %s = {\n  kdc = %s\n }\n", name, k.address)
		servers += fmt.Sprintf(" %[1]s = {\n  database_name = %[2]s\n  key_stash_file = %[2]s.stash\n  max_renewable_life = 1d\n"+
			"  supported_enctypes = aes256-cts-hmac-sha1-96:normal aes256-cts-hmac-sha384-192:normal\n }\n", name, k.path(name))
	}
	databases := "[dbmodules]\n db_module_dir = " + k.libraries + "/krb5/plugins/kdb\n"
	testtool.Must(t, os.Mkdir(k.path("krb5.conf.d"), 0o750))
	certtest.Rewrite(t, k.path("krb5.conf.d/realms"), "[realms]\n"+clients)
	certtest.Rewrite(t, k.config, "# To opt out of the system crypto-policies, remove the symlink\nincludedir "+k.path("krb5.conf.d")+"/\n\n"+
		"[libdefaults]\n    dns_lookup_realm = false\n    dns_lookup_kdc = false\n    dns_canonicalize_hostname = fallback\n    rdns = false\n"+
		"    ticket_lifetime = 24h\n    forwardable = true\n    spake_preauth_groups = edwards25519\n    qualify_shortname = \"\"\n"+
		"    default_realm = "+realm+"\n    default_ccache_name = KEYRING:persistent:%{uid}\n")
	certtest.Rewrite(t, k.path("kdc.conf"), fmt.Sprintf("[kdcdefaults]\n kdc_listen = %[1]s\n kdc_tcp_listen = %[1]s\n[logging]\n kdc = STDERR\n[realms]\n%s%s", k.address, servers, databases))
	for _, name := range []string{realm, parentRealm, farRealm} {
		k.run(t, "kdb5_util", "-r", name, "create", "-s", "-P", "master")
	}
	for _, trust := range [][2]string{{parentRealm, farRealm}, {realm, parentRealm}} {
		for _, side := range trust {
			k.admin(t, side, "addprinc", "-pw", "shared", "krbtgt/"+trust[0]+"@"+trust[1])
		}
	}
	k.start(t)
	return k
}

func (k *kdc) path(name string) string { return filepath.Join(k.dir, name) }

func (k *kdc) command(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(testtool.Path(t, program), args...)
	cmd.Env = []string{"KRB5_CONFIG=" + k.config, "KRB5_KDC_PROFILE=" + k.path("kdc.conf"), "LD_LIBRARY_PATH=" + k.libraries, "KRB5RCACHEDIR=" + k.dir}
	return cmd
}

func (k *kdc) run(t *testing.T, program string, args ...string) {
	t.Helper()
	if output, err := k.command(t, program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
}

func (k *kdc) admin(t *testing.T, realm string, args ...string) {
	t.Helper()
	testtool.Exclusively(t, k.path("admin"), func() { k.run(t, "kadmin.local", append([]string{"-r", realm, "-p", "admin"}, args...)...) })
}

func (k *kdc) start(t *testing.T, environment ...string) {
	t.Helper()
	cmd := k.command(t, "krb5kdc", "-n", "-r", realm, "-r", parentRealm, "-r", farRealm)
	cmd.Env = append(cmd.Env, environment...)
	k.Start(t, cmd)
	testtool.Await(t, patience, "the KDC", func() error {
		conn, err := net.Dial("tcp", k.address)
		if err == nil {
			_ = conn.Close()
		}
		return err
	})
}

// add makes a principal, and returns its keytab.
func (k *kdc) add(t *testing.T, name string, options ...string) string {
	t.Helper()
	k.admin(t, realm, append(append([]string{"addprinc", "-randkey"}, options...), name)...)
	keytab := filepath.Join(t.TempDir(), "keytab")
	k.admin(t, realm, "ktadd", "-norandkey", "-k", keytab, name)
	return keytab
}

func (k *kdc) kinit(t *testing.T, cache, keytab, name string, options ...string) {
	t.Helper()
	k.run(t, "kinit", append(options, "-c", cache, "-k", "-t", keytab, name)...)
}

// issued counts the tickets that a client has had for a service, in answer to one kind of request.
func (k *kdc) issued(request, client, service string) (n int) {
	for line := range strings.Lines(k.Log()) {
		if strings.Contains(line, request) && strings.Contains(line, "ISSUE") && strings.Contains(line, " "+client+"@"+realm+" for "+service+"/") {
			n++
		}
	}
	return n
}
