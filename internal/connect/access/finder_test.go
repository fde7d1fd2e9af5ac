package access

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/internal/config"
	"rollcall/internal/sim/mskmock"
	"rollcall/internal/testkit/sasltest"
	"rollcall/internal/testkit/testtool"
)

func TestClustersAreFoundByRegionAndTagAndOutlastAFailure(t *testing.T) {
	api := mskmock.New(mskmock.Cluster{})
	var throttled atomic.Bool // at the second page
	sasltest.AWS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if throttled.Load() && r.URL.Query().Has("nextToken") {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		api.ServeHTTP(w, r)
	}))
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	searching := func(tags string) *config.File {
		file, err := config.ParseFile("f", []byte("discover: {region: [eu-west-1, us-east-1], tags: "+tags+"}"), nil)
		testtool.Must(t, err)
		return file
	}
	file, finder := searching("{env: prod}"), new(Finder)
	wantFound := func(want, problem string) {
		t.Helper()
		found, err := finder.Find(t.Context(), file)
		var names []string
		for _, c := range found {
			names = append(names, c.Name())
		}
		if got := strings.Join(names, " "); got != want || (err == nil) != (problem == "") || !strings.Contains(fmt.Sprint(err), problem) {
			t.Errorf("got %q and %v, want %q and %q", got, err, want, problem)
		}
	}
	var list []mskmock.Listed
	add := func(region, name, env, state string) *mskmock.Listed {
		list = append(list, mskmock.Listed{ARN: mskmock.ARNOf(region, name), State: state, Tags: map[string]string{"env": env}, Created: time.Unix(int64(len(list)), 0)})
		return &list[len(list)-1]
	}
	add("us-east-1", "orders", "prod", "ACTIVE")
	add("ap-south-1", "far", "prod", "ACTIVE")
	for i := range 25 {
		add("eu-west-1", fmt.Sprint("test-", i), "test", "ACTIVE")
	}
	add("eu-west-1", "orders", "prod", "HEALING")
	add("eu-west-1", "audit", "stage", "MAINTENANCE")
	add("eu-west-1", "serverless", "prod", "ACTIVE").Type = "SERVERLESS"
	add("eu-west-1", "old", "prod", "DELETING")
	fresh := add("eu-west-1", "new", "prod", "CREATING")
	api.SetList(list...)
	wantFound("orders.us-east-1 orders", "")
	fresh.State = "ACTIVE"
	api.SetList(list...)
	wantFound("orders.us-east-1 orders new", "")

	throttled.Store(true)
	api.SetList(list[1:]...)
	wantFound("orders new", "discover: eu-west-1: the MSK API answered ListClustersV2 with status 429")
	api.Fail(http.StatusForbidden)
	throttled.Store(false)
	file = searching("{env: [prod, stage]}")
	wantFound("orders audit new", "allow them kafka:ListClustersV2")
	api.Fail(0)
	api.SetList()
	wantFound("", "")
}
