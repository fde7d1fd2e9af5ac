package notify

import (
	"maps"
	"time"

	"github.com/prometheus/common/model"
)

// webhook sends what Alertmanager would, with the shipped routes.
type webhook struct{ url *secret }

func (webhook) policy() policy {
	return policy{tickets: true, group: entry.alertGroup, repeat: 4 * time.Hour}
}

// A webhookMessage is version 4 of Alertmanager's format.
type webhookMessage struct {
	Receiver          string            `json:"receiver"`
	Status            model.AlertStatus `json:"status"`
	Alerts            []webhookAlert    `json:"alerts"`
	GroupLabels       map[string]string `json:"groupLabels"`
	CommonLabels      map[string]string `json:"commonLabels"`
	CommonAnnotations map[string]string `json:"commonAnnotations"`
	ExternalURL       string            `json:"externalURL"`
	Version           string            `json:"version"`
	GroupKey          string            `json:"groupKey"`
	TruncatedAlerts   int               `json:"truncatedAlerts"`
}

type webhookAlert struct {
	Status       model.AlertStatus `json:"status"`
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL"`
	Fingerprint  string            `json:"fingerprint"`
}

func (w webhook) request(n notice) request {
	first := n.Alerts[0]
	message := webhookMessage{
		Version: "4", Receiver: "ticket", Status: alertStatus(n.firing()), GroupKey: "{}:" + first.alertGroup(),
		GroupLabels: map[string]string{"alertname": string(first.Name), "kafka_cluster": first.Cluster},
	}
	if n.pages() {
		message.Receiver = "pager"
	}
	var labels, notes []map[string]string
	for _, e := range n.Alerts {
		a := webhookAlert{
			Status: alertStatus(e.firing()), Labels: e.Labels, Annotations: annotations(e), StartsAt: e.Start.UTC(), EndsAt: e.End.UTC(),
			Fingerprint: model.Fingerprint(model.LabelsToSignature(e.Labels)).String(),
		}
		message.Alerts, labels, notes = append(message.Alerts, a), append(labels, a.Labels), append(notes, a.Annotations)
	}
	message.CommonLabels, message.CommonAnnotations = common(labels), common(notes)
	return post(w.url.value(), message)
}

func alertStatus(firing bool) model.AlertStatus {
	if firing {
		return model.AlertFiring
	}
	return model.AlertResolved
}

// annotations are named as the rules name them.
func annotations(e entry) map[string]string {
	all := map[string]string{"summary": e.Summary, "description": e.Description, "action": e.Action, "runbook_url": e.Runbook}
	maps.DeleteFunc(all, func(_, text string) bool { return text == "" })
	return all
}
