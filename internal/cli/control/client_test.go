package control

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	api "rollcall/internal/control"
	"rollcall/internal/testkit/testtool"
)

func TestAddressesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"a":                                    "http://a:19308",
		":9000":                                "http://localhost:9000",
		"[::1]":                                "http://[::1]:19308",
		"a:9000/":                              "http://a:9000",
		"HTTPS://A/rollcall//":                 "https://a/rollcall",
		"ann:secret@a:1/metrics":               "http://a:1",
		"http://a/p/api/v1/status?x=1":         "http://a/p",
		"http://a/events/20260314T031500Z#x":   "http://a",
		"http://a/p/clusters/eu%2F1/healthz":   "http://a/p/clusters/eu%2F1",
		"http://a/clusters/metrics/":           "http://a/clusters/metrics",
		"a:1, http://a:1/\nb:1":                "http://a:1 http://b:1",
		"ftp://ann:secret@a":                   "must begin with http://",
		"http://ann:1/secret@a":                "in a password, write",
		"http://ann:secret,x@a":                "in a password, write",
		" , ":                                  "--daemon URL or ROLLCALL_DAEMONS",
		strings.Repeat("a,", maxDaemons) + "a": "at most 100",
	} {
		c, err := New(Options{Daemons: []string{typed}})
		if err == nil && fmt.Sprint(c.daemons) != "["+want+"]" {
			t.Errorf("%q: want %s, got %v", typed, want, c.daemons)
		} else if err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%q: want %s, got %v", typed, want, err)
		}
	}
	if c, _ := New(Options{Daemons: []string{"a/p/,a/p/clusters/x"}, Cluster: "x"}); fmt.Sprint(c.daemons) != "[http://a:19308/p/clusters/x]" {
		t.Error(c.daemons)
	}
	if _, err := New(Options{Daemons: []string{"a/clusters/y"}, Cluster: "x"}); err == nil {
		t.Error("a URL may contradict --cluster")
	}
}

// hosts is a network in memory. A host that it lacks hangs.
type hosts struct {
	handlers map[string]http.HandlerFunc
	mu       sync.Mutex
	changes  []string
}

func (h *hosts) RoundTrip(r *http.Request) (*http.Response, error) {
	handler, found := h.handlers[r.URL.Hostname()]
	if !found {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	if r.Method != http.MethodGet {
		h.mu.Lock()
		h.changes = append(h.changes, r.URL.Hostname()+" "+r.URL.RawQuery)
		h.mu.Unlock()
	}
	w := httptest.NewRecorder()
	handler(w, r)
	return w.Result(), nil
}

func dial(t *testing.T, daemons string, handlers map[string]http.HandlerFunc) (*Client, *hosts) {
	c, err := New(Options{Daemons: []string{daemons}, Token: "secret"})
	testtool.Must(t, err)
	h := &hosts{handlers: handlers}
	c.http.Transport = h
	return c, h
}

func answering(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(headers) > 0 {
			w.Header().Set(headers[0], headers[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func holding(clusterID string, ids ...string) http.HandlerFunc {
	var list []string
	for _, id := range ids {
		list = append(list, fmt.Sprintf(`{"id": %q, "kind": "maintenance", "brokers": [2]}`, id))
	}
	return answering(200, fmt.Sprintf(`{"kafka_cluster": "prod", "cluster_id": %q, "declarations": [%s]}`, clusterID, strings.Join(list, ",")))
}

func TestWhatIsNoDaemonIsNamed(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"not rollcall's":        answering(200, "<html>secret"),
		"is not rollcall's":     answering(200, `{"status": "success"}`),
		"answer is not":         answering(200, "null"),
		"has no such route":     answering(404, ""),
		"a user and password":   answering(401, "secret"),
		"it redirects":          answering(307, "", "Location", "http://elsewhere/"),
		"answered 502":          answering(502, "secret"),
		"it refused: wrong tok": answering(401, `{"error": "wrong token"}`),
	} {
		c, _ := dial(t, "a", map[string]http.HandlerFunc{"a": handler})
		for _, o := range []Outcome{c.SuppressOn(t.Context()), c.Status(t.Context()), c.List(t.Context())} {
			if got := fmt.Sprint(o.Failures()); !strings.Contains(got, want) || strings.Contains(got, "secret") {
				t.Errorf("want %q, got %s", want, got)
			}
		}
	}
}

func TestDaemonThatHangsIsNamedAndLeftBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, h := dial(t, "hung,a", map[string]http.HandlerFunc{"a": holding("x")})
		began := time.Now()
		o, err := c.StartMaintenance(t.Context(), api.Request{})
		testtool.Must(t, err)
		if got := fmt.Sprint(o.Failures()); time.Since(began) != readTimeout || len(h.changes) != 1 || !strings.Contains(got, "reached 1 of 2 daemons, and not http://hung:19308") {
			t.Errorf("after %v, %v: %s", time.Since(began), h.changes, got)
		}
		var parts []struct{ Daemon, Error string }
		encoded, _ := json.Marshal(o)
		if testtool.Must(t, json.Unmarshal(encoded, &parts)); fmt.Sprint(parts) != "[{http://hung:19308 no answer within 5s} {http://a:19308 }]" {
			t.Errorf("%s", encoded)
		}

		began, h.handlers["a"] = time.Now(), func(w http.ResponseWriter, r *http.Request) {
			if time.Since(began) > 0 {
				t.Error("the off switch waited for the daemon that hangs")
			}
			holding("x")(w, r)
		}
		if got := fmt.Sprint(c.SuppressOff(t.Context(), api.Request{}).Failures()); !strings.Contains(got, "may or may not") {
			t.Error(got)
		}
	})
}

func TestEndWithNothingNamedEndsTheSameEverywhere(t *testing.T) {
	for name, tc := range map[string]struct {
		a, b          http.HandlerFunc
		query, phrase string
	}{
		"one lacks it":       {holding("x", "m-1"), holding("x"), "id=m-1", "<nil>"},
		"each has another":   {holding("x", "m-1"), holding("x", "m-2"), "", "m-1 is maintenance of broker 2; m-2 is"},
		"different clusters": {holding("x", "m-1"), holding("y", "m-1"), "", "different clusters"},
		"one is still blind": {holding("x", "m-1"), holding("", "m-1"), "id=m-1", "<nil>"},
	} {
		c, h := dial(t, "a,b", map[string]http.HandlerFunc{"a": tc.a, "b": tc.b})
		_, err := c.EndMaintenance(t.Context(), api.Selection{})
		if !strings.Contains(fmt.Sprint(err), tc.phrase) || err != nil && h.changes != nil || err == nil && strings.Count(fmt.Sprint(h.changes), tc.query) != 2 {
			t.Errorf("%s: %v, after %v", name, err, h.changes)
		}
	}
}

func TestStuckDaemonIsNotBelieved(t *testing.T) {
	const status = `{"kafka_cluster": "prod", "verdict": "healthy", "at": "2001-03-14T03:15:00Z"}`
	for date, unseen := range map[string]bool{"Wed, 14 Mar 2001 03:15:01 GMT": false, "Wed, 14 Mar 2001 03:20:00 GMT": true} {
		c, _ := dial(t, "a", map[string]http.HandlerFunc{"a": answering(200, status, "Date", date)})
		if o := c.Status(t.Context()); o.Unseen != unseen {
			t.Errorf("at %s: %v", date, o.Failures())
		}
	}
}
