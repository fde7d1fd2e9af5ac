//go:build logins

package logins_test

import (
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/internal/connect/security"
	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/kafkatest"
	. "rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

const (
	krb5Module = "com.sun.security.auth.module.Krb5LoginModule"
	// On the second, sessions are short, so that a daemon must log in again and again.
	lasting, brief = "LASTING", "BRIEF"
	ticketLife     = 20 * time.Second
)

var shortLived = []string{"+requires_preauth", "-maxlife", fmt.Sprintf("%.0fs", ticketLife.Seconds())}

type kerberized struct {
	*kafkatest.Cluster
	*kdc
	brokerKeytab string
}

func TestKerberos(t *testing.T) {
	Binary(t)
	c := kerberized{kdc: startKDC(t)}
	c.brokerKeytab = c.add(t, "kafka/localhost")
	properties := kafkatest.Properties{
		"sasl.kerberos.service.name": "kafka", "sasl.kerberos.principal.to.local.rules": "RULE:[1:$1],DEFAULT",
		"offsets.topic.replication.factor": "1", "offsets.topic.num.partitions": "1",
		"listener.name.brief.connections.max.reauth.ms": "6000",
	}
	for _, listener := range []string{"lasting", "brief"} {
		properties["listener.name."+listener+".sasl.enabled.mechanisms"] = "GSSAPI"
		properties["listener.name."+listener+".gssapi.sasl.jaas.config"] = fmt.Sprintf(
			`%s required useKeyTab=true storeKey=true keyTab=%q principal="kafka/localhost@%s";`, krb5Module, c.brokerKeytab, realm)
	}
	c.Cluster = kafkatest.Start(t, kafkatest.Options{
		Mode: kafkatest.Combined, Brokers: 1, Properties: properties,
		Listeners: map[string]string{lasting: "SASL_PLAINTEXT", brief: "SASL_PLAINTEXT"}, JVMFlags: []string{"-Djava.security.krb5.conf=" + c.config},
	})
	for _, topic := range []string{"orders", "canary"} {
		c.CreateTopic(t, kafkatest.Topic{Name: topic, Replicas: kafkatest.Spread(1, 1)})
	}

	t.Run("as Java does", c.asJava)
	var together sync.WaitGroup
	together.Go(func() { t.Run("doctor", c.doctor) })
	together.Go(func() { t.Run("a rotated keytab, with the canary", c.rotatedKeytab) })
	together.Go(func() { t.Run("a renewable cache", c.renewableCache) })
	together.Go(func() { t.Run("a cache that kinit rewrites", c.rewrittenCache) })
	together.Wait()
	t.Run("a KDC that hangs", c.hungKDC)
	t.Run("a broker's new key", c.newBrokerKey)
	t.Run("clock skew", c.clockSkew)
}

func gssapiFile(options string) string {
	return "security.protocol=SASL_PLAINTEXT\nsasl.jaas.config=" + krb5Module + " required " + options + ";\n"
}

func (c kerberized) asJava(t *testing.T) {
	j, keytab, cache := startJava(t), c.add(t, "tools", "+requires_preauth"), c.path("tools.cache")
	c.kinit(t, cache, keytab, "tools")
	far := c.path("far.keytab")
	c.admin(t, farRealm, "addprinc", "-randkey", "far")
	c.admin(t, farRealm, "ktadd", "-k", far, "far")
	byKeytab := func(keytab, principal string) string {
		return fmt.Sprintf(`useKeyTab=true storeKey=true keyTab=%q principal=%q serviceName=kafka`, keytab, principal)
	}
	system := map[string]string{
		"java.security.krb5.conf":         c.config,
		"java.security.auth.login.config": certtest.File(t, "KafkaClient {\n"+krb5Module+" required\n"+byKeytab(keytab, "tools")+";\n};"),
	}
	for name, content := range map[string]string{
		"a keytab":         gssapiFile(byKeytab(keytab, "tools@"+realm)) + "sasl.mechanism=GSSAPI",
		"a cache":          gssapiFile(fmt.Sprintf(`useTicketCache=true ticketCache=%q`, cache)) + "sasl.kerberos.service.name=kafka",
		"no cache, so on":  gssapiFile(`useTicketCache=true ticketCache="/no/cache" ` + byKeytab(keytab, "tools")),
		"a JAAS file":      "security.protocol=SASL_PLAINTEXT",
		"SHA-2 keys alone": gssapiFile(byKeytab(c.add(t, "modern", "+requires_preauth", "-e", "aes256-cts-hmac-sha384-192:normal"), "modern")),
		"two realms away":  gssapiFile(byKeytab(far, "far@"+farRealm)),
	} {
		t.Run(name, func(t *testing.T) {
			if got := j.compare(t, broker{address: c.BootstrapFor(lasting)}, certtest.File(t, content), system); got.javaErr != "" || got.err != nil {
				t.Errorf("Java: %s; rollcall: %v", got.javaErr, got.err)
			}
		})
	}
}

func (c kerberized) settings(listener string, more Settings) Settings {
	s := Settings{"ROLLCALL_BROKERS": c.BootstrapFor(listener), "KRB5_CONFIG": c.config, "ROLLCALL_SASL_MECHANISM": "GSSAPI", "KAFKA_OPTS": ""}
	maps.Copy(s, more)
	return s
}

func withKeytab(path string) Settings { return Settings{"ROLLCALL_KERBEROS_KEYTAB_FILE": path} }

func (c kerberized) wantDoctor(t *testing.T, more Settings, exitCode int, phrase string) {
	t.Helper()
	if result := Run(t, c.settings(lasting, more), "doctor"); result.ExitCode != exitCode || !strings.Contains(result.Stdout, phrase) {
		t.Errorf("want exit %d and %q: %v", exitCode, phrase, result)
	}
}

func (c kerberized) doctor(t *testing.T) {
	good, gone, stale, locked := c.add(t, "good"), c.add(t, "gone"), c.add(t, "stale", "+requires_preauth"), c.add(t, "locked", "-allow_tix")
	c.add(t, "other/localhost")
	c.admin(t, realm, "delprinc", "gone")
	c.admin(t, realm, "cpw", "-randkey", "stale")
	c.kinit(t, c.path("expired"), good, "good", "-l", "2s")
	expired := time.After(3 * time.Second)
	service := func(name string) Settings {
		return Settings{"ROLLCALL_KERBEROS_KEYTAB_FILE": good, "ROLLCALL_KERBEROS_SERVICE_NAME": name}
	}
	c.wantDoctor(t, withKeytab(good), 0, "SASL GSSAPI with principal good@"+realm)
	c.wantDoctor(t, withKeytab(gone), 1, "the KDC does not know the principal gone@"+realm)
	c.wantDoctor(t, withKeytab(stale), 1, "export the keytab again")
	c.wantDoctor(t, withKeytab(locked), 1, "is locked")
	c.wantDoctor(t, service("kafak"), 1, "does not know the service kafak/localhost@"+realm)
	c.wantDoctor(t, service("other"), 1, "the ticket is for other/localhost@"+realm)
	c.wantDoctor(t, Settings{"ROLLCALL_KERBEROS_KEYTAB_FILE": good, "ROLLCALL_SASL_USERNAME": "bad"}, 1, "has no key for bad, only for good@"+realm)
	c.wantDoctor(t, Settings{"KRB5CCNAME": c.path("none")}, 1, "no ticket")
	c.wantDoctor(t, Settings{"KRB5CCNAME": "KCM:0"}, 1, "of the type KCM")
	c.wantDoctor(t, Settings{"ROLLCALL_SASL_MECHANISM": ""}, 1, "that is Kerberos")
	<-expired
	c.wantDoctor(t, Settings{"KRB5CCNAME": "FILE:" + c.path("expired")}, 1, "expired at")
}

var seeing = Verdict("healthy")

// watch wants the daemon healthy, and let in, at every look for so long.
func watch(t *testing.T, d *Daemon, span time.Duration, more ...Condition) {
	t.Helper()
	from := time.Now()
	time.Sleep(span)
	d.Always(t, from, append(more, seeing, Not(Reason("login_refused")))...)
}

func (c kerberized) serve(t *testing.T, listener string, more Settings) *Daemon {
	t.Helper()
	d := Serve(t, c.settings(listener, more))
	d.Eventually(t, time.Now(), patience, seeing)
	return d
}

func (c kerberized) wantIssued(t *testing.T, request, client, service string, least, most int) {
	t.Helper()
	n := c.issued(request, client, service)
	if t.Logf("%d of %s for %s", n, request, service); n < least || n > most {
		t.Errorf("want from %d to %d", least, most)
	}
}

func (c kerberized) rotatedKeytab(t *testing.T) {
	keytab := c.add(t, "rotated", shortLived...)
	d := c.serve(t, brief, Settings{"ROLLCALL_KERBEROS_KEYTAB_FILE": keytab, "ROLLCALL_CANARY_TOPIC": "canary"})
	c.admin(t, realm, "ktadd", "-k", keytab, "rotated") // a new key, beside the old one
	writing := Metric("rollcall_evidence_available", "evidence", "canary").Is(1)
	d.Eventually(t, time.Now(), patience, writing)
	watch(t, d, 2*ticketLife, writing)
	c.wantIssued(t, "AS_REQ", "rotated", "krbtgt", 3, 8)
	written := Metric("rollcall_canary_latency_seconds_count")
	soFar, _ := d.Now(t).Value(written)
	d.Eventually(t, time.Now(), patience, written.Above(soFar))
}

// renewableCache has sessions that last, so that no connection prompts the renewal.
func (c kerberized) renewableCache(t *testing.T) {
	cache := c.path("renewed.cache")
	c.kinit(t, cache, c.add(t, "renewed", shortLived...), "renewed", "-r", "1h")
	properties := certtest.File(t, gssapiFile(fmt.Sprintf("useTicketCache=true renewTGT=true ticketCache=%q", cache)))
	dialer, err := security.New(security.Settings{ClientProperties: properties, KerberosConfigFile: c.config}, security.Options{})
	testtool.Must(t, err)
	testtool.Must(t, visit(t, dialer, c.BootstrapFor(lasting)))
	time.Sleep(2 * ticketLife)
	testtool.Must(t, visit(t, dialer, c.BootstrapFor(lasting)))
	c.wantIssued(t, "TGS_REQ", "renewed", "krbtgt", 3, 5)
}

func (c kerberized) rewrittenCache(t *testing.T) {
	cache, keytab := filepath.Join(t.TempDir(), "cache"), c.add(t, "cached", append([]string{"-allow_renewable"}, shortLived...)...)
	d := Serve(t, c.settings(brief, Settings{"KRB5CCNAME": cache}))
	d.Eventually(t, time.Now(), patience, Metric("rollcall_blind", "cause", "sasl").Is(1))
	c.kinit(t, cache, keytab, "cached")
	for range 3 {
		d.Eventually(t, time.Now(), patience, seeing)
		c.kinit(t, cache, keytab, "cached")
		watch(t, d, ticketLife/2)
	}
	c.wantIssued(t, "TGS_REQ", "cached", "kafka", 3, 8)
}

func (c kerberized) hungKDC(t *testing.T) {
	const life = 2 * ticketLife
	d := c.serve(t, brief, withKeytab(c.add(t, "patient", "-maxlife", fmt.Sprintf("%.0fs", life.Seconds()))))
	stopped := time.Now()
	c.Stop(t) // the KDC
	listener, err := net.Listen("tcp", c.address)
	testtool.Must(t, err)
	var requests atomic.Int32
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			requests.Add(1)
			defer conn.Close() // it hangs for as long as the listener is open
		}
	}()
	watch(t, d, life*3/4)
	d.Eventually(t, time.Now(), patience, Metric("rollcall_blind", "cause", "sasl").Is(1))
	if t.Logf("%d requests to the hung KDC", requests.Load()); requests.Load() == 0 || requests.Load() > 8 {
		t.Error("want a few")
	}
	d.Never(t, stopped, BrokerState(1, "silent"))
	if log := d.Log(); !strings.Contains(log, "KDC") {
		t.Errorf("the log does not name the KDC:\n%s", log)
	}
	testtool.Must(t, listener.Close())
	c.start(t)
	d.Eventually(t, time.Now(), patience, seeing)
}

func (c kerberized) newBrokerKey(t *testing.T) {
	settings := security.Settings{KerberosKeytabFile: c.add(t, "holder"), KerberosConfigFile: c.config}
	dialer, err := security.New(settings, security.Options{})
	testtool.Must(t, err)
	try := func() error { return visit(t, dialer, c.BootstrapFor(lasting)) }
	testtool.Must(t, try())
	c.admin(t, realm, "ktadd", "-k", c.brokerKeytab, "kafka/localhost")
	c.admin(t, realm, "ktremove", "-k", c.brokerKeytab, "kafka/localhost", "old")
	wantError(t, try(), "refused SASL GSSAPI", "keytab is current")
	testtool.Await(t, patience, "a ticket for the new key", try)
	c.wantIssued(t, "TGS_REQ", "holder", "kafka", 2, 2)
}

func (c kerberized) clockSkew(t *testing.T) {
	careful, careless := c.add(t, "careful", "+requires_preauth"), c.add(t, "careless")
	c.Stop(t) // the KDC
	c.start(t, "LD_PRELOAD="+c.libraries+"/faketime/libfaketime.so.1", "FAKETIME=+20m")
	for _, keytab := range []string{careful, careless} {
		c.wantDoctor(t, withKeytab(keytab), 1, "clock skew: this machine's clock is about 20 min behind the KDC's")
	}
}
