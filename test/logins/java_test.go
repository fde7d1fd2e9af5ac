// Package logins_test gives each client.properties to Kafka's own client and to
// rollcall, and compares what a broker gets from the two. Behind the tag logins
// it proves Kerberos on a real KDC and broker.
package logins_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/internal/connect/security"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/kafkatest"
	"rollcall/internal/testkit/sasltest"
	"rollcall/internal/testkit/testtool"
)

// patience bounds waits on which no claim about speed rests.
const patience = time.Minute

func TestAsJavaReadsIt(t *testing.T) {
	j := startJava(t)
	t.Run("passwords", j.passwords)
	t.Run("random files", j.randomFiles)
	t.Run("stores", j.stores)
	t.Run("tokens", j.tokens)
}

// A jvm runs testdata/Client.java.
type jvm struct {
	orders  *json.Encoder
	answers *json.Decoder
}

type order map[string]any

type answer struct {
	Error string
	Data  []byte
}

func startJava(t *testing.T) jvm {
	t.Helper()
	source, err := filepath.Abs("testdata/Client.java")
	testtool.Must(t, err)
	cmd := kafkatest.JavaClient(t, "-Dorg.slf4j.simpleLogger.defaultLogLevel=off", "-Xlog:disable", "-Dfile.encoding=UTF-8", source)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	stdin, err := cmd.StdinPipe()
	testtool.Must(t, err)
	stdout, err := cmd.StdoutPipe()
	testtool.Must(t, err)
	testtool.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = stdin.Close() // which ends it
		if err := cmd.Wait(); err != nil {
			t.Errorf("java: %v\n%s", err, &complaints)
		}
	})
	return jvm{json.NewEncoder(stdin), json.NewDecoder(stdout)}
}

func (j jvm) ask(t *testing.T, o order) (a answer) {
	t.Helper()
	testtool.Must(t, j.orders.Encode(o))
	testtool.Must(t, j.answers.Decode(&a))
	return a
}

// A broker lets everyone in, and tells what each showed.
type broker struct {
	address string
	shown   chan string
}

func startBroker(t *testing.T, options sim.Options, intercept sim.Interceptor) string {
	t.Helper()
	server, err := sim.Serve(sim.New(sim.Spec{Brokers: 1}), options)
	testtool.Must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	server.Intercept(intercept)
	return server.Addr(1)
}

func saslBroker(t *testing.T, mechanism string, describe func(message string) string) broker {
	t.Helper()
	b := broker{shown: make(chan string, 1)}
	gate := &sasltest.Gate{Mechanism: mechanism, Judge: func(message string) error {
		b.shown <- describe(message)
		return nil
	}}
	b.address = startBroker(t, sim.Options{}, gate.Intercept)
	return b
}

func tlsBroker(t *testing.T, config *tls.Config) broker {
	t.Helper()
	b := broker{shown: make(chan string, 1)}
	// In TLS 1.2 a client's handshake ends after the server's.
	config.MaxVersion, config.VerifyConnection = tls.VersionTLS12, func(state tls.ConnectionState) error {
		b.shown <- clientName(&state)
		return nil
	}
	b.address = startBroker(t, sim.Options{Wrap: func(_ int32, l net.Listener) net.Listener { return tls.NewListener(l, config) }}, nil)
	return b
}

func clientName(state *tls.ConnectionState) string {
	if state == nil || len(state.PeerCertificates) == 0 {
		return "nobody"
	}
	return state.PeerCertificates[0].Subject.CommonName
}

func (b broker) last() string {
	select {
	case shown := <-b.shown:
		return shown
	default:
		return ""
	}
}

// A comparison is what the broker got from each client, or why it got nothing.
type comparison struct {
	java, rollcall, javaErr string
	err                     error
}

// compare gives both the same file, and the same KAFKA_OPTS.
func (j jvm) compare(t *testing.T, b broker, path string, system map[string]string) comparison {
	t.Helper()
	host, port, _ := net.SplitHostPort(b.address)
	c := comparison{javaErr: j.ask(t, order{"Properties": path, "Host": host, "Port": port, "System": system}).Error}
	if c.java = b.last(); c.javaErr != "" {
		return c
	}
	var options []string
	for name, value := range system {
		options = append(options, "-D"+name+"="+value)
	}
	t.Setenv("KAFKA_OPTS", strings.Join(options, " "))
	c.err = connect(t, security.Settings{ClientProperties: path}, b.address)
	c.rollcall = b.last()
	return c
}

func connect(t *testing.T, settings security.Settings, address string) error {
	t.Helper()
	dialer, err := security.New(settings, security.Options{})
	if err != nil {
		return err
	}
	return visit(t, dialer, address)
}

func visit(t *testing.T, dialer *security.Dialer, address string) error {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	session, err := dialer.Connect(ctx, address)
	if err == nil {
		_ = session.Conn.Close()
	}
	return err
}

// wantSame also wants each phrase in what the broker got, so that the case is known to test what it is meant to.
func (j jvm) wantSame(t *testing.T, b broker, content string, system map[string]string, phrases ...string) {
	t.Helper()
	switch c := j.compare(t, b, certtest.File(t, content), system); {
	case c.javaErr != "":
		t.Errorf("Java refuses it: %s", c.javaErr)
	case c.err != nil:
		t.Errorf("Java sends %q, and rollcall fails: %v", c.java, c.err)
	case c.java != c.rollcall:
		t.Errorf("Java sends\n%q, and rollcall\n%q", c.java, c.rollcall)
	case slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(c.java, phrase) }):
		t.Errorf("both send %q, want %q", c.java, phrases)
	}
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q lacks %q", err, phrase)
		}
	}
	if strings.Contains(err.Error(), "s3cret") {
		t.Errorf("a secret is shown in: %v", err)
	}
}
