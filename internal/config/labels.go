package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/common/model"

	"rollcall/internal/alert"
)

// Labels go on every series and alert of a cluster, as target labels do.
type Labels map[string]string

const maxLabels, maxLabelValue = 20, 200

// ReservedLabels are the names that rollcall's series and alerts have, or that its rules drop.
func ReservedLabels() []string {
	return append(alert.InstanceLabels(),
		"kafka_cluster", "alertname", "alertstate", "severity", "le", "quantile",
		"advisory", "alert", "broker_type", "cause", "cluster_id", "departure", "evidence", "excuse", "goversion", "harm", "host",
		"kind", "mode", "operation", "port", "problem", "reason", "receiver", "state", "topic", "verdict", "version", "weakness")
}

// UnmarshalText implements encoding.TextUnmarshaler. It also takes Prometheus's {name="value"}.
func (l *Labels) UnmarshalText(text []byte) error {
	pairs, labels := string(text), Labels{}
	if inner, braced := strings.CutPrefix(pairs, "{"); braced {
		pairs = strings.TrimSuffix(inner, "}")
	}
	for _, pair := range splitOutsideQuotes(pairs) {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, value, _ := strings.Cut(pair, "=")
		if err := labels.add(strings.TrimSpace(name), unquote(value)); err != nil {
			return err
		}
	}
	*l = labels
	return nil
}

func splitOutsideQuotes(text string) []string {
	quoted := false
	return strings.FieldsFunc(text, func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && (r == ',' || r == '\n')
	})
}

func (l Labels) add(name, value string) error {
	switch {
	case value == "" || strings.ContainsAny(value, `"=`):
		return fmt.Errorf("takes NAME=VALUE pairs with commas between them, such as team=payments,env=prod: look at %q", name)
	case !model.LegacyValidation.IsValidLabelName(name) || strings.HasPrefix(name, model.ReservedLabelPrefix):
		return fmt.Errorf("%q is not a label name: use letters, digits and _", name)
	case slices.Contains(ReservedLabels(), name):
		return fmt.Errorf("the label %s has a meaning of its own in rollcall's series and alerts: choose another name", name)
	case l[name] != "":
		return fmt.Errorf("has the label %s twice", name)
	case len(value) > maxLabelValue || !utf8.ValidString(value) || strings.ContainsFunc(value, func(r rune) bool { return !strconv.IsGraphic(r) }):
		return fmt.Errorf("the value of %s takes one line of UTF-8 text, of at most %d bytes", name, maxLabelValue)
	case len(l) == maxLabels:
		return fmt.Errorf("takes at most %d labels", maxLabels)
	}
	l[name] = value
	return nil
}

// With returns the labels of a cluster's series: these, and its name.
func (l Labels) With(cluster ClusterName) map[string]string {
	all := map[string]string{"kafka_cluster": string(cluster)}
	maps.Copy(all, l)
	return all
}
