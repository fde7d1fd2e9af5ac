// Package mskmock imitates the part of the Amazon MSK API that rollcall calls,
// for the real SDK to talk to. Like the real one, it pages its operations, and
// lists them in the order of their ids and not of time.
package mskmock

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// ARN names the cluster that a mock knows from the start.
const ARN = "arn:aws:kafka:eu-west-1:123456789012:cluster/orders/0b1e6c52-7d3a-4f08-9c41-5a2e8d7f6b90-3"

// An Action is a call, as IAM names it.
type Action string

// The calls that a mock answers.
const (
	DescribeCluster Action = "DescribeClusterV2"
	ListOperations  Action = "ListClusterOperationsV2"
	GetBootstrap    Action = "GetBootstrapBrokers"
	ListClusters    Action = "ListClustersV2"
)

const (
	pageSize       = 10
	pastOperations = 17
)

// Cluster is what does not change. The zero value is a Standard cluster with no listener.
type Cluster struct {
	Express     bool
	Rebalancing bool
	// Bootstrap maps an answer's key, such as bootstrapBrokerStringSaslIam, to its addresses.
	Bootstrap map[string]string
}

// An API is an http.Handler, and is safe for concurrent use.
type API struct {
	cluster Cluster
	routes  *http.ServeMux

	mu         sync.Mutex
	state      string
	operations []operation
	listed     []Listed
	failures   map[Action]int
	calls      map[Action]int
}

type operation struct {
	ARN   string    `json:"operationArn"`
	Type  string    `json:"operationType"`
	State string    `json:"operationState"`
	Start time.Time `json:"startTime"`
	End   time.Time `json:"endTime,omitzero"`
}

type object = map[string]any

// New returns an ACTIVE cluster with two pages of finished operations.
func New(cluster Cluster) *API {
	a := &API{cluster: cluster, routes: http.NewServeMux(), state: "ACTIVE", failures: map[Action]int{}, calls: map[Action]int{}}
	a.route("GET /api/v2/clusters/{arn}", DescribeCluster, a.describe)
	a.route("GET /api/v2/clusters/{arn}/operations", ListOperations, a.list)
	a.route("GET /v1/clusters/{arn}/bootstrap-brokers", GetBootstrap, a.bootstrap)
	a.route("GET /api/v2/clusters", ListClusters, a.listClusters)
	for weeks := range pastOperations {
		start := time.Now().AddDate(0, 0, -7*(weeks+1))
		a.add(operation{Type: "UPDATE_CLUSTER_CONFIGURATION", State: "UPDATE_COMPLETE", Start: start, End: start.Add(30 * time.Minute)})
	}
	return a
}

// Config leads the SDK to the mock in memory, with made-up credentials.
func (a *API) Config() aws.Config {
	return aws.Config{
		Credentials:  credentials.NewStaticCredentialsProvider("AKIDMOCK", "mock", ""),
		BaseEndpoint: aws.String("http://127.0.0.1"),
		HTTPClient:   a,
	}
}

// Do implements aws.HTTPClient.
func (a *API) Do(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	a.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) { a.routes.ServeHTTP(w, r) }

// SetState sets the cluster's state, such as MAINTENANCE or HEALING.
func (a *API) SetState(state string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.state = state
}

// Begin opens an operation, such as SECURITY_PATCHING. It leaves the state as it is.
func (a *API) Begin(operationType string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.add(operation{Type: operationType, State: "UPDATE_IN_PROGRESS", Start: time.Now()})
}

// Finish completes every open operation, and makes the cluster ACTIVE.
func (a *API) Finish() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.state = "ACTIVE"
	for i := range a.operations {
		if o := &a.operations[i]; o.End.IsZero() {
			o.State, o.End = "UPDATE_COMPLETE", time.Now()
		}
	}
}

// Fail answers the given calls, or all, with an HTTP status. Status 0 ends that.
func (a *API) Fail(status int, actions ...Action) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(actions) == 0 {
		actions = []Action{DescribeCluster, ListOperations, GetBootstrap, ListClusters}
	}
	for _, action := range actions {
		a.failures[action] = status
	}
}

// Calls counts the requests for an action so far.
func (a *API) Calls(action Action) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.calls[action]
}

func (a *API) add(o operation) {
	id := sha256.Sum256([]byte(strconv.Itoa(len(a.operations))))
	o.ARN = fmt.Sprintf("%s/%x", strings.Replace(ARN, ":cluster/", ":cluster-operation/", 1), id[:16])
	a.operations = append(a.operations, o)
	slices.SortFunc(a.operations, func(x, y operation) int { return cmp.Compare(x.ARN, y.ARN) })
}

func (a *API) route(pattern string, action Action, answer func(*http.Request) any) {
	a.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.calls[action]++
		w.Header().Set("Content-Type", "application/json")
		status := a.failures[action]
		switch arn := r.PathValue("arn"); {
		case action == ListClusters:
		case arn != ARN && a.find(arn) == nil:
			status = http.StatusNotFound
		case !signedFor(r, arn):
			status = http.StatusForbidden
		}
		if status == 0 {
			_ = json.NewEncoder(w).Encode(answer(r))
			return
		}
		w.Header().Set("X-Amzn-Errortype", strings.ReplaceAll(http.StatusText(status), " ", "")+"Exception")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(object{"message": http.StatusText(status)})
	})
}

func (a *API) describe(*http.Request) any {
	provisioned := object{"brokerNodeGroupInfo": object{"instanceType": "kafka.m5.large"}}
	if a.cluster.Express {
		status := "PAUSED"
		if a.cluster.Rebalancing {
			status = "ACTIVE"
		}
		provisioned = object{"brokerNodeGroupInfo": object{"instanceType": "express.m7g.large"}, "rebalancing": object{"status": status}}
	}
	return object{"clusterInfo": object{"clusterArn": ARN, "clusterType": "PROVISIONED", "state": a.state, "provisioned": provisioned}}
}

func (a *API) bootstrap(r *http.Request) any {
	if c := a.find(r.PathValue("arn")); c != nil {
		return c.Bootstrap
	}
	return a.cluster.Bootstrap
}

func (a *API) list(r *http.Request) any { return paged(r, "clusterOperationInfoList", a.operations) }

func paged[Item any](r *http.Request, key string, items []Item) object {
	from, _ := strconv.Atoi(r.URL.Query().Get("nextToken"))
	from = min(max(from, 0), len(items))
	to := min(from+pageSize, len(items))
	page := object{key: items[from:to]}
	if to < len(items) {
		page["nextToken"] = strconv.Itoa(to)
	}
	return page
}
