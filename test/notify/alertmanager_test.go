package notify_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rollcall/internal/testkit/promtest"
	"rollcall/internal/testkit/testtool"
	"rollcall/test/notify/receivertest"
)

const alertmanagerConfig = `
route: {receiver: pager, group_by: [alertname, kafka_cluster], group_wait: 1s, group_interval: 1s}
receivers: [{name: pager, webhook_configs: [{url: %q}]}]
`

// wantAsAlertmanagerWouldSend gives a real Alertmanager the alerts of the incident's last page and
// of its resolve, and wants from it the JSON that rollcall sent.
func (s stage) wantAsAlertmanagerWouldSend(t *testing.T) {
	ours := map[string]receivertest.Call{}
	for _, call := range s.webhook.Accepted() {
		if h := decodeHook(t, call.Body); h.GroupLabels["alertname"] == "KafkaIncident" {
			ours[h.Status] = call
		}
	}
	theirs, config := receivertest.Any(), filepath.Join(t.TempDir(), "alertmanager.yml")
	theirs.Listen(t)
	testtool.Must(t, os.WriteFile(config, fmt.Appendf(nil, alertmanagerConfig, theirs.URL), 0o600))
	alertmanager := promtest.NewAlertmanager(t)
	alertmanager.Run(t, config)

	for _, status := range []string{"firing", "resolved"} {
		alerts, err := json.Marshal(decodeHook(t, ours[status].Body).Alerts)
		testtool.Must(t, err)
		response, err := http.Post("http://"+alertmanager.Addr+"/api/v2/alerts", "application/json", bytes.NewReader(alerts))
		testtool.Must(t, err)
		testtool.Must(t, response.Body.Close())
		awaitLine(t, stage{webhook: theirs}.hooks(t), status)

		calls := theirs.Accepted()
		last := calls[len(calls)-1]
		if diff := cmp.Diff(shape(t, last), shape(t, ours[status]), cmpopts.SortSlices(byFingerprint)); diff != "" {
			t.Errorf("%s (-Alertmanager +rollcall):\n%s", status, diff)
		}
	}
}

// shape is the whole request, but for the link to Alertmanager itself.
func shape(t *testing.T, call receivertest.Call) (body map[string]any) {
	testtool.Must(t, json.Unmarshal([]byte(call.Body), &body))
	_, body["externalURL"] = body["externalURL"]
	body["request"] = call.Method + " " + call.Header.Get("Content-Type")
	return body
}

func byFingerprint(a, b any) bool {
	return fmt.Sprint(a.(map[string]any)["fingerprint"]) < fmt.Sprint(b.(map[string]any)["fingerprint"])
}
