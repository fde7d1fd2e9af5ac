// Package cloudwatchtest imitates CloudWatch's PutMetricData in RPC v2 CBOR, for the
// real SDK to talk to, and evaluates a template's alarms over what it has accepted.
package cloudwatchtest

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go/encoding/cbor"
)

// A Call is one PutMetricData that was accepted.
type Call struct {
	At time.Time
	// AccessKey and Region are those of its signature.
	AccessKey, Region string
	Namespace         string
	// Dimensions are as in "a=1,b=2". A mock takes only datapoints that share them.
	Dimensions string
	Values     map[string]float64
}

// An API is an http.Handler, and is safe for concurrent use. Its zero value accepts.
type API struct {
	mu       sync.Mutex
	calls    []Call
	requests int
	status   int
	code     string
}

// Config leads the SDK to the mock in memory, with made-up credentials.
func (a *API) Config() aws.Config {
	return aws.Config{
		Region: "eu-west-1", Credentials: credentials.NewStaticCredentialsProvider("AKIDMOCK", "mock", ""),
		BaseEndpoint: aws.String("http://127.0.0.1"), HTTPClient: a,
		RequestMinCompressSizeBytes: 10240, // the SDK's default, which no call of rollcall's reaches
	}
}

// Do implements aws.HTTPClient.
func (a *API) Do(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	a.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

// Fail answers with an HTTP status and an error code. Status 0 ends that.
func (a *API) Fail(status int, code string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.status, a.code = status, code
}

// Calls returns those that were accepted so far.
func (a *API) Calls() []Call {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.calls)
}

// Requests counts those that failed too.
func (a *API) Requests() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.requests
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call, err := decode(r)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.requests++
	w.Header().Set("Smithy-Protocol", "rpc-v2-cbor")
	switch {
	case a.status != 0:
		refuse(w, a.status, a.code)
	case err != nil:
		refuse(w, http.StatusBadRequest, err.Error())
	default:
		a.calls = append(a.calls, call)
	}
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.Header().Set("Content-Type", "application/cbor")
	w.WriteHeader(status)
	_, _ = w.Write(cbor.Encode(cbor.Map{"__type": cbor.String(code), "message": cbor.String("at " + time.Now().String())}))
}

var signature = regexp.MustCompile(`Credential=(\w+)/\d{8}/([\w-]+)/monitoring/aws4_request`)

// decode's errors are codes.
func decode(r *http.Request) (Call, error) {
	signed := signature.FindStringSubmatch(r.Header.Get("Authorization"))
	if signed == nil || r.URL.Path != "/service/GraniteServiceVersion20100801/operation/PutMetricData" {
		return Call{}, errors.New("UnknownOperationException")
	}
	body, _ := io.ReadAll(r.Body)
	value, _ := cbor.Decode(body)
	in, _ := value.(cbor.Map)
	data, _ := in["MetricData"].(cbor.List)
	call := Call{At: time.Now(), AccessKey: signed[1], Region: signed[2], Namespace: text(in["Namespace"]), Values: map[string]float64{}}
	if call.Namespace == "" || len(data) == 0 {
		return call, errors.New("MissingRequiredParameterException")
	}
	for i, item := range data {
		datum, _ := item.(cbor.Map)
		number, err := cbor.AsFloat64(datum["Value"])
		// The alarms' model goes by arrival, and has periods that take high resolution.
		modelled := datum["Timestamp"] == nil && datum["StorageResolution"] == cbor.Uint(1) && (i == 0 || dimensions(datum) == call.Dimensions)
		if err != nil || !modelled {
			return call, errors.New("InvalidParameterValueException")
		}
		call.Dimensions, call.Values[text(datum["MetricName"])] = dimensions(datum), number
	}
	return call, nil
}

func dimensions(datum cbor.Map) string {
	var pairs []string
	list, _ := datum["Dimensions"].(cbor.List)
	for _, item := range list {
		dimension, _ := item.(cbor.Map)
		pairs = append(pairs, text(dimension["Name"])+"="+text(dimension["Value"]))
	}
	return strings.Join(pairs, ",")
}

func text(v cbor.Value) string {
	s, _ := v.(cbor.String)
	return string(s)
}
