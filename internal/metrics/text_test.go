package metrics

import (
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"rollcall/detector"
)

// textByExpfmt scrapes in the protobuf format, and has the library write that as text.
func textByExpfmt(t *testing.T, handler http.Handler, target string) string {
	t.Helper()
	format := expfmt.NewFormat(expfmt.TypeProtoDelim)
	request, response := httptest.NewRequest(http.MethodGet, target, nil), httptest.NewRecorder()
	request.Header.Set("Accept", string(format))
	handler.ServeHTTP(response, request)
	var text strings.Builder
	for decoder := expfmt.NewDecoder(response.Body, format); ; {
		family := new(dto.MetricFamily)
		err := decoder.Decode(family)
		if errors.Is(err, io.EOF) {
			return text.String()
		}
		if err == nil {
			_, err = expfmt.MetricFamilyToText(&text, family)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestTextIsWhatExpfmtWouldWrite(t *testing.T) {
	odd := crowded()
	odd.Brokers[0].Host, odd.Brokers[0].Rack, odd.ClusterID = "a\\b\"c\nd", "\xff\u202e", "räck},"
	odd.Brokers[0].CatchupEstimate, odd.Brokers[0].ProbeLatency = detector.Seconds(math.Inf(1)), 1e-9
	var f Fleet
	for _, labels := range []map[string]string{nil, {"kafka_cluster": "prod"}, {"A": `\`, "c": `"`, "kafka_cluster": "é", "z": "\n"}} {
		for _, s := range []*Snapshot{crowded(), blind(), odd} {
			f.Clusters = append(f.Clusters, NewCluster(Source{Labels: labels, Latest: func() *Snapshot { return s }}))
		}
	}
	handler := FleetHandler(func() Fleet { return f })
	for _, target := range []string{"/metrics", "/metrics?name[]=rollcall_up&name[]=rollcall_broker_info"} {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, target, nil))
		got := ownLines(response.Body.String())
		if diff := cmp.Diff(ownLines(textByExpfmt(t, handler, target)), got); diff != "" || len(got) == 0 {
			t.Errorf("%s has %d lines (-expfmt +ours):\n%s", target, len(got), diff)
		}
	}
}
