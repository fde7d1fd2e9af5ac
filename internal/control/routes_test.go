package control_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"rollcall/internal/control"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/monitortest"
	"rollcall/internal/testkit/testtool"
)

var changes = []string{"POST maintenance", "DELETE maintenance", "POST suppress-off", "DELETE suppress-off"}

func TestRoutesAreOffWithoutAToken(t *testing.T) {
	onCluster(t, "", func(t *testing.T, c *monitortest.Cluster) {
		d := start(t, c, control.Options{})
		for _, line := range changes {
			d.wantStatus(d.send(line, diskSwap), http.StatusForbidden, "start it with ROLLCALL_ADMIN_TOKEN")
			d.wantStatus(d.send(line, diskSwap, "Authorization", "Bearer "), http.StatusForbidden, "takes no commands")
		}
		d.wantInForce()
	})
}

func TestOnlyTheTokenAdmits(t *testing.T) {
	onCluster(t, "", func(t *testing.T, c *monitortest.Cluster) {
		d, bearer := start(t, c, withToken("")), "Bearer "+token
		refusals := []struct {
			headers []string
			status  int
		}{
			{[]string{"Accept", "*/*"}, 401},
			{[]string{"Authorization", "Bearer "}, 401},
			{[]string{"Authorization", token}, 401},
			{[]string{"Authorization", bearer + "!"}, 401},
			{[]string{"Authorization", bearer[:len(bearer)-1]}, 401},
			{[]string{control.TokenHeader, "guess"}, 401},
			{[]string{"Authorization", bearer, "Sec-Fetch-Site", "cross-site"}, 403},
			{[]string{"Authorization", bearer, "Origin", "https://elsewhere.test"}, 403},
		}
		for _, line := range changes {
			for _, r := range refusals {
				d.wantStatus(d.send(line+"?token="+token, diskSwap, r.headers...), r.status, `"error"`)
			}
		}
		d.wantInForce()
		d.wantStatus(d.send("POST maintenance", diskSwap, "Authorization", "bearer  "+token, "Sec-Fetch-Site", "same-origin"), 200, "declared")
		d.wantStatus(d.send("DELETE maintenance", "", "Authorization", "Basic YW5uOnB3", control.TokenHeader, token), 200, "ended")

		log := d.logged()
		if strings.Count(log, "command refused") != len(changes)*len(refusals) || strings.Contains(log, token[:8]) ||
			!strings.Contains(log, `"declared_reason":"disk swap"`) || !strings.Contains(log, `"user":"ann"`) {
			t.Error(log)
		}
	})
}

func TestTokenFileCanBeRotated(t *testing.T) {
	onCluster(t, "", func(t *testing.T, c *monitortest.Cluster) {
		path := certtest.File(t, "\ufeff"+token+"\r\n")
		d := start(t, c, control.Options{Settings: control.Settings{TokenFile: path}})
		d.do("POST maintenance", diskSwap)
		certtest.Rewrite(t, path, "next\n")
		d.wantStatus(d.send("DELETE maintenance", ""), 401, "wrong token")
		d.wantStatus(d.send("DELETE maintenance", "", "Authorization", "Bearer next"), 200, "ended")
		certtest.Rewrite(t, path, "\n")
		d.wantStatus(d.send("DELETE maintenance", "", "Authorization", "Bearer next"), 503, "one line")
		testtool.Must(t, os.Remove(path))
		d.wantStatus(d.send("DELETE maintenance", "", "Authorization", "Bearer next"), 503, "no such file")
	})
}

func TestBadTokenSettingsAreNotQuoted(t *testing.T) {
	for want, s := range map[string]control.Settings{
		"both set":         {Token: token, TokenFile: token},
		"no such file":     {TokenFile: token},
		"not a plain file": {TokenFile: t.TempDir()},
		"one line":         {Token: token + "\n" + token},
		"1 to 4096 bytes":  {Token: "  "},
		"larger than":      {TokenFile: certtest.File(t, strings.Repeat(token, 1000))},
	} {
		if _, err := s.ReadToken(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestBadRequestsChangeNothing(t *testing.T) {
	onCluster(t, "", func(t *testing.T, c *monitortest.Cluster) {
		d := start(t, c, withToken(""))
		d.do("POST maintenance", diskSwap)
		reason := func(text string) string { return `{"brokers": [1], "for_seconds": 60, "reason": "` + text + `"}` }
		for _, tc := range []struct {
			line, body string
			status     int
			phrase     string
		}{
			{"POST maintenance", "", 400, "one JSON object"},
			{"POST maintenance", diskSwap + diskSwap, 400, "more after it"},
			{"POST maintenance?broker=1", diskSwap, 400, "no parameters"},
			{"POST maintenance", `{"broker": 1, "for_seconds": 60}`, 400, "unknown field"},
			{"POST maintenance", `{"for_seconds": 60}`, 400, "needs brokers or a rack"},
			{"POST maintenance", `{"brokers": [1], "rack": "az-a", "for_seconds": 60}`, 400, "not both"},
			{"POST maintenance", `{"brokers": [-1], "for_seconds": 60}`, 400, "negative"},
			{"POST maintenance", `{"brokers": [` + strings.Repeat("1,", control.MaxBrokers) + `1], "for_seconds": 60}`, 400, "at most 500"},
			{"POST maintenance", `{"brokers": [1]}`, 400, "from 1s to 30d"},
			{"POST maintenance", `{"brokers": [1], "for_seconds": 1e300}`, 400, "from 1s to 30d"},
			{"POST maintenance", reason(`a\nb`), 400, "one line"},
			{"POST maintenance", reason(strings.Repeat("é", control.MaxText+1)), 400, "200 characters"},
			{"POST maintenance", reason(strings.Repeat("a", 1<<20)), 413, "16 KiB"},
			{"POST maintenance", `{"brokers": [1, 9], "for_seconds": 60}`, 422, "no broker 9: it has brokers 1, 2, 3"},
			{"POST maintenance", `{"brokers": [1001], "for_seconds": 60}`, 422, "1001"},
			{"POST maintenance", `{"rack": "az-z", "for_seconds": 60}`, 422, "the racks are az-a, az-b, az-c"},
			{"POST suppress-off", diskSwap, 400, "whole cluster"},
			{"DELETE suppress-off?broker=2", "", 400, "no parameters"},
			// None of these may pass for "the only one".
			{"DELETE maintenance?brokr=1", "", 400, "the parameters are"},
			{"DELETE maintenance?rack=", "", 400, "the parameters are"},
			{"DELETE maintenance?id=a;b", "", 400, "the parameters are"},
			{"DELETE maintenance", `{"brokers": [1]}`, 400, "no body"},
			{"DELETE maintenance?id=2", "", 400, "not the id"},
			{"DELETE maintenance?broker=9", "", 422, "no broker 9"},
			{"DELETE maintenance?rack=az-b", "", 409, "declared for broker 2, not for its rack"},
		} {
			d.wantStatus(d.send(tc.line, tc.body), tc.status, tc.phrase)
		}
		d.wantInForce("broker 2")
	})
}

func TestRepeatReplacesAndExpires(t *testing.T) {
	onCluster(t, "", func(t *testing.T, c *monitortest.Cluster) {
		d, other := start(t, c, withToken("")), start(t, c, withToken(""))
		var first control.Answer
		within(t, time.Second, func() { first = d.do("POST maintenance", `{"brokers": [3, 2], "for_seconds": 3600}`) })
		if len(first.Status.Declarations) != 1 || first.Declared.End.Sub(first.Declared.Start) != time.Hour {
			t.Errorf("%+v", first)
		}
		const shorter = `{"brokers": [2, 3, 2], "for_seconds": 10}`
		again := d.do("POST maintenance", shorter)
		if id := first.Declared.ID; again.Replaced.ID != id || other.do("POST maintenance", shorter).Declared.ID != id || !again.Declared.Start.Equal(first.Declared.Start) {
			t.Errorf("%+v, then %+v", first.Declared, again.Declared)
		}
		d.wantInForce("brokers 2, 3")
		time.Sleep(11 * time.Second)
		if d.wantInForce(); strings.Count(d.logged(), "declaration expired") != 1 {
			t.Error(d.logged())
		}
	})
}

func TestEnding(t *testing.T) {
	onCluster(t, "", func(t *testing.T, c *monitortest.Cluster) {
		d := start(t, c, withToken(""))
		d.do("POST suppress-off", `{"for_seconds": 600}`)
		d.do("POST maintenance", `{"rack": "az-a", "for_seconds": 600}`)
		id := d.do("POST maintenance", `{"brokers": [2, 3], "for_seconds": 600}`).Declared.ID
		d.wantStatus(d.send("DELETE maintenance", ""), 409, "name an id")
		d.wantStatus(d.send("DELETE maintenance?broker=1", ""), 409, "all of rack")
		for _, step := range []struct {
			line string
			left []string
		}{
			{"DELETE maintenance?broker=2", []string{"suppression off", "rack az-a", "broker 3"}},
			{"DELETE maintenance?id=" + id, []string{"suppression off", "rack az-a"}},
			{"DELETE maintenance?rack=az-a", []string{"suppression off"}},
			{"DELETE suppress-off", nil},
		} {
			if first, second := d.do(step.line, ""), d.do(step.line, ""); len(first.Ended) != 1 || len(second.Ended) != 0 {
				t.Errorf("%s ended %v, then %v", step.line, first.Ended, second.Ended)
			}
			d.wantInForce(step.left...)
		}
		d.do("POST suppress-off", `{"for_seconds": 600}`)
		d.do("POST maintenance", diskSwap)
		d.do("DELETE maintenance", "")
		d.do("DELETE maintenance", "")
		d.wantInForce("suppression off")
	})
}

func TestBlindDaemonTakesAnyBrokerUpToTheLimit(t *testing.T) {
	onCluster(t, "", func(t *testing.T, c *monitortest.Cluster) {
		c.Do(func(c *sim.Cluster) { c.Kill(1); c.Kill(2); c.Kill(3) })
		d := start(t, c, withToken(""))
		var sending sync.WaitGroup
		for id := range control.MaxDeclarations {
			sending.Go(func() {
				d.wantStatus(d.send("POST maintenance", fmt.Sprintf(`{"brokers": [%d], "for_seconds": 600}`, id)), 200, "cannot see the cluster, so")
			})
		}
		sending.Wait()
		d.wantStatus(d.send("POST maintenance", `{"rack": "az-a", "for_seconds": 600}`), 409, "the limit")
		d.do("POST maintenance", diskSwap)
		d.do("POST suppress-off", `{"for_seconds": 600}`)
	})
}

func TestRackOfABrokerThatWasNeverSeen(t *testing.T) {
	onCluster(t, "", func(t *testing.T, c *monitortest.Cluster) {
		c.Do(func(c *sim.Cluster) { c.Stop(2) })
		time.Sleep(time.Minute)
		d := start(t, c, withToken(""))
		d.wantStatus(d.send("POST maintenance", `{"rack": "az-b", "for_seconds": 600}`), 422, "never seen broker 2")
		d.wantStatus(d.send("POST maintenance", `{"rack": "az-a", "for_seconds": 600}`), 200, "leaves out broker 2")
		if a := d.do("POST maintenance", diskSwap).Status; !a.Suppress {
			t.Errorf("declared by id: %s", a.Summary)
		}
	})
}
