package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"rollcall/internal/notify"
)

// A layer is the settings of the environment, of a file's defaults or of one
// cluster, by variable. An empty value turns off what a lower layer has set.
type layer struct {
	values map[string]string
	// unlabelled names the labels of lower layers that it turns off.
	unlabelled []string
	// blank has the keys with nothing after them.
	blank []Setting
	// lines says where in the file each value is.
	lines map[string]int
}

// identity is never inherited: a cluster that forgot its brokers would report on another's health.
var identity = []string{nameVariable, "ROLLCALL_BROKERS", arnVariable}

// inherited returns what the environment gives to every cluster.
func inherited(environ map[string]string) (l layer, warnings []string) {
	l.values = map[string]string{"HOME": environ["HOME"]}
	for _, s := range Settings() {
		switch value := environ[s.Name]; {
		case strings.TrimSpace(value) == "" || s.Name == "ROLLCALL_CLUSTERS_FILE":
		case slices.Contains(identity, s.Name):
			warnings = append(warnings, s.Name+" is ignored, since ROLLCALL_CLUSTERS_FILE is set")
		default:
			l.values[s.Name] = value
		}
	}
	return l, warnings
}

// A displacement keeps a login whole: where a layer has a setting of its own, those of
// lower layers that belong to another login are dropped. Both patterns are of NAME=value.
type displacement struct{ own, dropped *regexp.Regexp }

func displaces(own, dropped string) displacement {
	return displacement{regexp.MustCompile("(?i)^" + prefix + "(" + own + ")"), regexp.MustCompile("(?i)^" + prefix + "(" + dropped + ")")}
}

const (
	byPassword = `SASL_MECHANISM=(PLAIN|SCRAM)|SASL_PASSWORD\w*=.`
	byOAuth    = `SASL_MECHANISM=OAUTH|OAUTH_\w+=.`
	byKerberos = `SASL_MECHANISM=(GSSAPI|KERBEROS)|KERBEROS_\w+=.`
	byIAM      = `SASL_MECHANISM=AWS`
	anySASL    = `SASL_|OAUTH_|KERBEROS_`
)

var displacements = []displacement{
	// Variables override a properties file, so inherited ones would replace its login.
	displaces(`CLIENT_PROPERTIES=.`, `TLS|`+anySASL),
	displaces(`TLS=(f|n|off|dis|0)`, `TLS_`),
	displaces(`TLS_CERT_FILE=`, `TLS_KEY_`),
	displaces(`SASL_MECHANISM=$|`+byIAM, anySASL),
	displaces(byPassword, byOAuth+`|`+byKerberos+`|`+byIAM),
	displaces(byOAuth, byPassword+`|SASL_USERNAME|`+byKerberos+`|`+byIAM),
	displaces(byKerberos, byPassword+`|`+byOAuth+`|`+byIAM),
	displaces(`SASL_USERNAME=`, `SASL_PASSWORD`),
	displaces(`SASL_USERNAME=.`, byOAuth+`|`+byIAM),
	displaces(`OAUTH_(CLIENT_ID|TOKEN_URL)=`, `OAUTH_(CLIENT_SECRET|TOKEN_FILE)`),
	displaces(`OAUTH_TOKEN_FILE=.`, `OAUTH_(CLIENT_|TOKEN_URL)`),
	displaces(`PAGERDUTY_KEY(_FILE)?=$`, `PAGERDUTY_`),
}

// blanked warns of each key that turns off an inherited value by having none, as a template's unset variable would.
func (l layer) blanked(top layer) (warnings []string) {
	for _, s := range top.blank {
		if plain := strings.TrimSuffix(s.Name, "_FILE"); cmp.Or(l.values[plain], l.values[plain+"_FILE"]) != "" {
			warnings = append(warnings, fmt.Sprintf("line %d: %s has no value, which turns off the inherited one: write null if that is meant", top.lines[s.Name], s.Key()))
		}
	}
	return warnings
}

// under returns this layer with another over it.
func (l layer) under(top layer) layer {
	values := maps.Clone(l.values)
	for name, value := range top.values {
		// A secret and its file are one setting.
		delete(values, name+"_FILE")
		delete(values, strings.TrimSuffix(name, "_FILE"))
		for _, d := range displacements {
			if d.own.MatchString(name + "=" + value) {
				maps.DeleteFunc(values, func(name, value string) bool { return d.dropped.MatchString(name + "=" + unquote(value)) })
			}
		}
	}
	maps.Copy(values, top.values)
	if own, set := top.values[labelsVariable]; !set || own != "" {
		values[labelsVariable] = mergeLabels(l.values[labelsVariable], own, top.unlabelled)
	}
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	lines := map[string]int{}
	maps.Copy(lines, l.lines)
	maps.Copy(lines, top.lines)
	return layer{values: values, lines: lines}
}

// forCluster lays a cluster's own settings over the defaults. These may have PagerDuty's region for the clusters that have a key.
func (l layer) forCluster(own layer) (_ layer, unpaged bool) {
	const address, key = "ROLLCALL_PAGERDUTY_URL", "ROLLCALL_PAGERDUTY_KEY"
	l = l.under(own)
	if unpaged = l.values[address] != "" && cmp.Or(own.values[address], l.values[key], l.values[key+"_FILE"]) == ""; unpaged {
		delete(l.values, address)
	}
	return l, unpaged
}

func (l layer) cluster() (Cluster, error) {
	cfg, err := Load(l.values)
	if err == nil {
		err = checkReceivers(cfg.Notify)
	}
	if err != nil {
		return Cluster{}, settingError{l.lines[variable.FindString(err.Error())], inKeys(withoutValue(err.Error()))}
	}
	c := Cluster{cfg, l.values}
	if unquote(l.values[nameVariable]) == "" && cfg.MSK.ClusterARN == "" {
		return c, errors.New("name: every cluster needs one")
	}
	if len(cfg.Brokers) == 0 && cmp.Or(string(cfg.MSK.ClusterARN), cfg.Security.ClientProperties) == "" {
		return c, fmt.Errorf("brokers: cluster %s needs them, or else msk_cluster_arn or client_properties", c.Name())
	}
	if (cfg.PrometheusURL == "") != (cfg.AlertmanagerURL == "") {
		return c, fmt.Errorf("prometheus_url and alertmanager_url: cluster %s has one, and needs both or neither", c.Name())
	}
	return c, nil
}

// Without drops the settings that an error is about: for ROLLCALL_SLACK_URL_FILE, all of Slack's.
func (c Cluster) Without(cause error) (_ Cluster, dropped bool) {
	subject, _, _ := strings.Cut(strings.TrimPrefix(variable.FindString(cause.Error()), prefix), "_")
	environ := maps.Clone(c.Environ)
	maps.DeleteFunc(environ, func(name, _ string) bool { return strings.HasPrefix(name, prefix+subject+"_") })
	if cfg, err := Load(environ); err == nil && len(environ) < len(c.Environ) {
		return Cluster{cfg, environ}, true
	}
	return c, false
}

// A settingError has the line of the setting that it names, or 0.
type settingError struct {
	line    int
	message string
}

func (e settingError) Error() string { return e.message }

// checkReceivers reads no file: one that is missing is a cluster's trouble, and not the whole fleet's.
func checkReceivers(s notify.Settings) error {
	if s.PagerDutyKeyFile != "" {
		s.PagerDutyKey = "in-a-file"
	}
	s.PagerDutyKeyFile, s.SlackURLFile, s.WebhookURLFile, s.HeartbeatURLFile = "", "", "", ""
	_, err := notify.New(notify.Options{Settings: s, Logger: zerolog.Nop()})
	return err
}

// splitUnset takes the labels that have no value out of a list.
func splitUnset(list string) (rest string, unset []string) {
	kept := slices.DeleteFunc(strings.Split(list, ","), func(label string) bool {
		name, isUnset := strings.CutSuffix(strings.TrimSpace(label), "=")
		if isUnset = isUnset && !strings.Contains(name, "="); isUnset {
			unset = append(unset, name)
		}
		return isUnset
	})
	return strings.Join(kept, ","), unset
}

// mergeLabels lays a list of labels over another.
func mergeLabels(lower, own string, unset []string) string {
	merged := Labels{}
	for _, list := range []string{unquote(lower), own} {
		var labels Labels
		if err := labels.UnmarshalText([]byte(list)); err != nil {
			return list // for Load to refuse
		}
		maps.Copy(merged, labels)
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		if !slices.Contains(unset, name) {
			pairs = append(pairs, name+`="`+merged[name]+`"`)
		}
	}
	return strings.Join(pairs, ",")
}
