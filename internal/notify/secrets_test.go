package notify

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rollcall/internal/connect/security"
	"rollcall/internal/testkit/testtool"
	"rollcall/test/notify/receivertest"
)

const token = "s3cr3tT0ken"

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "secret")
	testtool.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestNothingIsMadeWhileEveryReceiverIsOff(t *testing.T) {
	n, err := New(Options{Settings: DefaultSettings(), StateDir: t.TempDir()})
	if n != nil || err != nil || n.Status() != nil || n.Tickets() != nil {
		t.Errorf("got %v, %v", n, err)
	}
}

func TestBadSettingsAreNamedAndNotQuoted(t *testing.T) {
	for wanted, s := range map[string]Settings{
		"ROLLCALL_SLACK_URL: takes one URL":                      {SlackURL: "hooks.slack.test/" + token},
		"ROLLCALL_WEBHOOK_URL: takes one URL":                    {WebhookURL: "https://a.test/%zz" + token},
		"ROLLCALL_HEARTBEAT_URL: takes one URL":                  {HeartbeatURL: "https://a.test/" + token + " https://b.test/"},
		"ROLLCALL_PAGERDUTY_URL: takes one URL":                  {PagerDutyKey: token, PagerDutyURL: token},
		"ROLLCALL_PAGERDUTY_KEY: takes an integration key":       {PagerDutyKey: "https://a.test/integration/" + token + "/enqueue"},
		"ROLLCALL_RUNBOOKS_URL: takes one URL":                   {RunbooksURL: "wiki"},
		"nothing would page":                                     {PagerDutyURL: "https://a.test/" + token},
		"set ROLLCALL_SLACK_URL or ROLLCALL_SLACK_URL_FILE, not": {SlackURL: "https://a.test/" + token, SlackURLFile: "/x"},
		"ROLLCALL_SLACK_URL_FILE: cannot read the file that it":  {SlackURLFile: "https://a.test/" + token},
		"ROLLCALL_WEBHOOK_URL_FILE: takes one URL":               {WebhookURLFile: writeFile(t, token)},
		"ROLLCALL_PAGERDUTY_KEY_FILE: takes an integration key":  {PagerDutyKeyFile: writeFile(t, token+"\n"+token)},
		"PAGERDUTY_KEY: takes an":                                {PagerDutyKey: "${" + token + "}"},
		"it is empty":                                            {PagerDutyKeyFile: writeFile(t, " \n")},
		"it is larger than 8 KiB":                                {PagerDutyKeyFile: writeFile(t, strings.Repeat(token, 1000))},
		"it is not a regular file":                               {HeartbeatURLFile: t.TempDir()},
	} {
		_, err := New(Options{Settings: s})
		if err == nil || !strings.Contains(err.Error(), wanted) || strings.Contains(err.Error(), token) {
			t.Errorf("got %v, want %q", err, wanted)
		}
	}
	s := Settings{PagerDutyKey: token, PagerDutyURL: token, SlackURL: token, WebhookURL: token, HeartbeatURL: token}
	if encoded, _ := json.Marshal(s); strings.Contains(fmt.Sprintf("%v %#v %s", s, s, encoded), token) {
		t.Error("the settings print their secrets")
	}
}

func TestAKeyFileIsFollowed(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		path := writeFile(t, "wrong\n")
		i := w.start(func(o *Options) { o.Settings.PagerDutyKey, o.Settings.PagerDutyKeyFile = "", path })
		i.see(incident(minISR), time.Minute)
		want(t, []string{i.Tickets()[0].Detail},
			"Cannot notify pagerduty: it answered 400 Bad Request: Invalid routing key. Waiting to be sent: 1, since 2000-01-01 00:00:00 UTC.")
		testtool.Must(t, os.WriteFile(path, []byte("\ufeff"+receivertest.PagerDutyKey+"\r\n"), 0o600))
		i.see(incident(minISR), maxBackoff)
		testtool.Must(t, os.Remove(path))
		i.see(calm(), time.Second)
		want(t, w.pagerDuty.States(), "under_min_isr resolved")
	})
}

func TestPagerDutyURLs(t *testing.T) {
	for given, base := range map[string]string{
		"":                             "https://events.pagerduty.com/v2",
		"https://eu.test/":             "https://eu.test/v2",
		"https://eu.test/v2":           "https://eu.test/v2",
		"https://eu.test/v2/enqueue/":  "https://eu.test/v2",
		"http://proxy.test/pd/enqueue": "http://proxy.test/pd",
	} {
		p := newPagerDuty(nil, given)
		want(t, []string{p.alertsURL, p.changesURL}, base+"/enqueue", base+"/change/enqueue")
	}
}

// These go over real sockets, to get net/http's own errors.
func TestErrorsNameTheCauseAndNoSecret(t *testing.T) {
	serve := func(handle http.HandlerFunc) string {
		server := httptest.NewServer(handle)
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	raw := func(answer func(*http.Request) string) string {
		return serve(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, answer(r))
			_ = conn.Close()
		})
	}
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)

	for _, c := range []struct{ scheme, host, want string }{
		{"http", testtool.Addr(t), "connection refused"},
		{"https", untrusted.Listener.Addr().String(), "its certificate is from an unknown authority: name that CA in SSL_CERT_FILE"},
		{"https", serve(http.NotFound), "it does not speak TLS, and the URL begins with https://"},
		{"http", raw(func(*http.Request) string { return "" }), "it closed the connection without an answer"},
		{"http", raw(func(r *http.Request) string { return "POST " + r.RequestURI + "\r\n\r\n" }), "the connection failed, or gave no HTTP answer"},
		{"http", serve(func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "Cannot POST "+r.RequestURI, http.StatusNotFound)
		}), "it answered 404 Not Found"},
		{"http", serve(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "bad token "+token, http.StatusForbidden)
		}), "it answered 403 Forbidden"},
		{"http", serve(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/login" {
				http.Redirect(w, r, "/login", http.StatusFound)
			}
		}), "it answered 302 Found"},
		{"http", serve(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if _, password, _ := r.BasicAuth(); r.URL.Path != "/moved" {
				http.Redirect(w, r, "/moved", http.StatusPermanentRedirect)
			} else if password != token || !json.Valid(body) {
				w.WriteHeader(http.StatusUnauthorized)
			}
		}), "<nil>"},
	} {
		n, err := New(Options{Settings: Settings{WebhookURL: security.Secret(fmt.Sprintf("%s://me:%s@%s/%[2]s?t=%[2]s", c.scheme, token, c.host))}})
		testtool.Must(t, err)
		want(t, []string{fmt.Sprint(n.Test(t.Context())[0].Err)}, c.want)
	}
	want(t, []string{explainTransport(&net.OpError{Op: "proxyconnect", Err: &net.DNSError{Name: token}})}, "its host name does not resolve (at the proxy)")
}
