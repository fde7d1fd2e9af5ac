package security

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/sasltest"
	"rollcall/internal/testkit/testtool"
)

// A tokenHandler is a token endpoint, on a server or in memory.
type tokenHandler func() (status int, body string)

func (h tokenHandler) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	status, body := h()
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func (h tokenHandler) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

func sourceFrom(t *testing.T, endpoint tokenHandler) *tokenSource {
	t.Helper()
	source, err := newTokenSource(recipe{oauth: oauthRecipe{url: "http://127.0.0.1/token?key=s3cret", clientID: "id", clientSecret: inline("SECRET", "s3cret")}}, nil)
	testtool.Must(t, err)
	source.client = &http.Client{Transport: endpoint}
	return source
}

// hourly issues the tokens t1, t2 and so on.
func hourly(issued *atomic.Int32) (int, string) {
	return http.StatusOK, fmt.Sprintf(`{"access_token":"t%d","expires_in":3600}`, issued.Add(1))
}

func wantToken(t *testing.T, source *tokenSource, want Secret) {
	t.Helper()
	if got, err := source.token(t.Context()); got != want || err != nil {
		t.Errorf("token %q, %v; want %q", string(got), err, string(want))
	}
}

func TestATokenIsRenewedAtHalfItsLifeAndOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var issued atomic.Int32
		var down atomic.Bool
		source := sourceFrom(t, func() (int, string) {
			if down.Load() {
				return http.StatusBadGateway, "s3cret"
			}
			return hourly(&issued)
		})
		wantToken(t, source, "t1")
		time.Sleep(29 * time.Minute)
		wantToken(t, source, "t1")
		time.Sleep(time.Minute)
		wantToken(t, source, "t2")

		down.Store(true)
		time.Sleep(59 * time.Minute)
		wantToken(t, source, "t2")
		time.Sleep(time.Minute)
		_, err := source.token(t.Context())
		wantError(t, err, "127.0.0.1 answered 502", "identity provider")
	})
}

func TestASlowEndpointIsAskedOnceAndDelaysNoRenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const delay = 8 * time.Second
		var issued atomic.Int32
		source := sourceFrom(t, func() (int, string) {
			time.Sleep(delay)
			return hourly(&issued)
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := source.token(ctx)
		wantError(t, err, "no token from 127.0.0.1")

		var dials sync.WaitGroup
		for range 30 {
			dials.Go(func() { wantToken(t, source, "t1") })
		}
		dials.Wait()

		time.Sleep(30 * time.Minute)
		asked := time.Now()
		wantToken(t, source, "t1")
		if waited := time.Since(asked); waited != tokenPatience {
			t.Errorf("waited %v with a good token in hand", waited)
		}
		time.Sleep(delay)
		wantToken(t, source, "t2")
	})
}

func TestAnEndpointsFailureIsExplained(t *testing.T) {
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{http.StatusUnauthorized, `{"error":"invalid_client","error_description":"not s3cret"}`, "401 invalid_client: check its URL, the client's id and secret"},
		{http.StatusNotFound, "<html>s3cret", "404 Not Found"},
		{http.StatusOK, `{"token":"s3cret"}`, "missing access_token"},
		{http.StatusOK, "<html>s3cret", "check the token endpoint's URL"},
	} {
		_, err := sourceFrom(t, func() (int, string) { return test.status, test.body }).token(t.Context())
		wantError(t, err, test.want)
	}
}

func TestClientCredentialsFromAnEndpointWithTheBrokersCA(t *testing.T) {
	issuer := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		token := strings.Join(append([]string{id, secret}, strings.Fields(r.FormValue("scope"))...), ".")
		tokenHandler(func() (int, string) { return http.StatusOK, `{"access_token":"` + token + `"}` }).ServeHTTP(w, r)
	}))
	defer issuer.Close()
	gate := &sasltest.Gate{Mechanism: "OAUTHBEARER"}
	testtool.Must(t, startBroker(t, behindTLS(issuer.TLS), gate.Intercept).try(t, Settings{
		TLSCAFile: certtest.File(t, issuer.Certificate().Raw), OAuthTokenURL: issuer.URL, OAuthClientID: "id",
		OAuthClientSecretFile: certtest.File(t, "s3cret\n"), OAuthScope: "read  kafka", OAuthExtensions: "pool = p, cluster=c",
	}))
	if got, want := gate.Logins()[0].Message, "n,,\x01auth=Bearer id.s3cret.read.kafka\x01cluster=c\x01pool=p\x01\x01"; got != want {
		t.Errorf("%q, want %q", got, want)
	}
}

func TestEachWayToShowASecretIsTriedAndTheRightOneKept(t *testing.T) {
	var asked []string
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, secret, _ := r.BasicAuth()
		if asked = append(asked, secret); r.FormValue("client_secret") != "s3cret+" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, `{"access_token":"t","expires_in":"60"}`)
	}))
	defer issuer.Close()
	source, err := newTokenSource(recipe{oauth: oauthRecipe{url: issuer.URL, clientID: "id", clientSecret: inline("SECRET", "s3cret+"), rawBasic: true}}, nil)
	testtool.Must(t, err)
	testtool.Must(t, source.fetch())
	testtool.Must(t, source.fetch())
	if got, want := strings.Join(asked, ","), "s3cret+,s3cret%2B,,"; got != want {
		t.Errorf("the headers had %q, want %q", got, want)
	}
}

func FuzzExtensions(f *testing.F) {
	f.Add("a=b, c = d=e,,")
	f.Fuzz(func(t *testing.T, list string) {
		extensions, _ := parseExtensions(list)
		for name := range extensions {
			if name == "" || strings.ContainsAny(name, ",=") {
				t.Errorf("the name %q", name)
			}
		}
	})
}
