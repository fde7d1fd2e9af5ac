//go:build more

package cloudwatch_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/internal/sim"
	"rollcall/internal/sim/mskmock"
	. "rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/sasltest"
	"rollcall/internal/testkit/testtool"
	"rollcall/test/cloudwatch/cloudwatchtest"
)

const patience = 2 * time.Minute

// An account is both APIs, on loopback.
type account struct {
	*testing.T
	msk      *mskmock.API
	metrics  *cloudwatchtest.API
	settings Settings
}

func newAccount(t *testing.T) account {
	Binary(t)
	a, services := account{T: t, msk: mskmock.New(mskmock.Cluster{}), metrics: &cloudwatchtest.API{}}, http.NewServeMux()
	services.Handle("/service/", a.metrics)
	services.Handle("/", a.msk)
	a.settings = sasltest.AWS(t, services)
	a.settings["ROLLCALL_CLOUDWATCH_NAMESPACE"], a.settings["AWS_MAX_ATTEMPTS"] = "Rollcall", "1"
	return a
}

func (a account) cluster(region, name string) (*sim.Server, mskmock.Listed) {
	kafka, err := sim.Serve(sim.New(sim.Spec{ClusterID: region + name, Topics: sim.Topics(6)}), sim.Options{})
	testtool.Must(a, err)
	a.Cleanup(func() { _ = kafka.Close() })
	return kafka, mskmock.Listed{
		ARN: mskmock.ARNOf(region, name), Tags: map[string]string{"env": "prod"},
		Bootstrap: map[string]string{"bootstrapBrokerString": strings.Join(kafka.Addrs(), ",")},
	}
}

func (a account) await(cluster string, metric string, value float64) (first cloudwatchtest.Call) {
	a.Helper()
	testtool.Await(a, patience, fmt.Sprint(cluster, " ", metric, "=", value), func() error {
		calls := a.metrics.Calls()
		i := slices.IndexFunc(calls, func(c cloudwatchtest.Call) bool {
			got, has := c.Values[metric]
			return has && got == value && c.Dimensions == "KafkaCluster="+cluster
		})
		if i < 0 {
			return errors.New("it has not been published")
		}
		first = calls[i]
		return nil
	})
	return first
}

func (a account) wantRun(args string, exitCode int, phrases ...string) {
	a.Helper()
	got := Run(a, a.settings, strings.Fields(args)...)
	for _, phrase := range phrases {
		if got.ExitCode != exitCode || !strings.Contains(got.String(), phrase) {
			a.Errorf("%s: want exit %d and %q, got %v", args, exitCode, phrase, got)
		}
	}
}

func TestMoreAPageReachesCloudWatch(t *testing.T) {
	a := newAccount(t)
	kafka, listed := a.cluster("eu-west-1", "orders")
	a.msk.SetList(listed)
	a.wantRun("notify --test", 2, "set AWS_REGION")
	a.settings["ROLLCALL_MSK_CLUSTER_ARN"] = listed.ARN
	a.wantRun("notify --test", 0, "cloudwatch  ok", "Rollcall of eu-west-1")

	d := Serve(t, a.settings)
	a.await("orders", "Page", 0)
	kafka.Do(func(c *sim.Cluster) { c.Stop(1) })
	if call := a.await("orders", "Suppress", 1); call.Values["UnderReplicatedPartitions"] == 0 || call.Values["Page"] != 0 {
		t.Errorf("a restart is published as %v", call.Values)
	}
	harm := time.Now()
	kafka.Do(func(c *sim.Cluster) { c.Stop(2) })
	verdict := d.Eventually(t, harm, patience, Verdict("incident"))
	delay := a.await("orders", "Page", 1).At.Sub(verdict)
	if t.Logf("Page arrived %v after the first scrape with the verdict", delay); delay > 2*time.Second {
		t.Error("that is late")
	}
	if starved := a.metrics.Deploy(t, "Rollcall", "orders", 0).Starved(); starved != nil {
		t.Errorf("nothing that is published reaches the alarms %v", starved)
	}

	a.metrics.Fail(http.StatusForbidden, "AccessDenied")
	d.Eventually(t, harm, patience, Metric("rollcall_receiver_failing", "receiver", "cloudwatch").Is(1))
	a.wantRun("notify --test", 1, "cloudwatch:PutMetricData")
}

func TestMoreClustersAreDiscovered(t *testing.T) {
	a := newAccount(t)
	_, west := a.cluster("eu-west-1", "orders")
	_, east := a.cluster("us-east-1", "orders")
	_, fresh := a.cluster("eu-west-1", "new")
	listed, _ := a.cluster("eu-west-1", "listed")
	fresh.State = "CREATING"
	a.msk.SetList(west, east, fresh)
	path := filepath.Join(t.TempDir(), "clusters.yml")
	testtool.Must(t, os.WriteFile(path, fmt.Appendf(nil, `
discover: {region: [eu-west-1, us-east-1], tags: {env: prod}}
clusters: [{name: listed, brokers: "%s", cloudwatch_namespace: null}]`, listed.Addr(1)), 0o600))
	a.settings["ROLLCALL_CLUSTERS_FILE"], a.settings["ROLLCALL_STATE_DIR"] = path, t.TempDir()

	d := Serve(t, a.settings)
	if one, other := a.await("orders", "Seeing", 1), a.await("orders.us-east-1", "Seeing", 1); one.Region != "eu-west-1" || other.Region != "us-east-1" {
		t.Errorf("they publish to %s and %s", one.Region, other.Region)
	}
	a.wantRun("status --all", 0, "== listed ==", "== orders ==", "== orders.us-east-1 ==", "3 clusters.")
	a.wantRun("status --cluster orders.us-east-1", 0, "orders.us-east-1")
	a.wantRun("status --cluster new", 2, `no cluster "new"`)
	if status, _ := d.Get(t, "/clusters/new/"); status != http.StatusNotFound {
		t.Errorf("a cluster that is being created has status %d", status)
	}

	fresh.State = "ACTIVE"
	a.msk.SetList(west, east, fresh)
	a.await("new", "Seeing", 1)

	a.msk.Fail(http.StatusTooManyRequests, mskmock.ListClusters)
	a.wantRun("status --all", 2, "== listed ==", "ListClustersV2 with status 429")
	a.wantRun("status --cluster orders", 2, "ListClustersV2 with status 429")
	a.wantRun("status --cluster listed", 0, "listed")
	testtool.Await(t, patience, "the failure in the metrics", func() error {
		// Metric finds only series that have labels.
		if _, scrape := d.Get(t, "/metrics"); !strings.Contains(scrape, "\nrollcall_config_discovery_successful 0\n") {
			return errors.New("it is not there")
		}
		return nil
	})
	if _, body := d.Get(t, "/api/v1/clusters"); strings.Count(body, `"kafka_cluster"`) != 4 || !strings.Contains(body, "discovery_error") {
		t.Errorf("while throttled:\n%s", body)
	}
}
