// Package config reads rollcall's settings from the environment.
package config

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/caarlos0/env/v11"
	"github.com/rs/zerolog"

	"rollcall/detector"
	"rollcall/internal/connect/msk"
	"rollcall/internal/connect/security"
	"rollcall/internal/control"
	"rollcall/internal/notify"
	"rollcall/internal/notify/cloudwatch"
)

// Config is every setting. Its tags are the one source of the names, the
// bounds and the text of --help. A setting that cannot differ by cluster has scope:"process".
type Config struct {
	Brokers     Brokers     `env:"ROLLCALL_BROKERS" help:"Bootstrap addresses, separated by commas or spaces."`
	ClusterName ClusterName `env:"ROLLCALL_CLUSTER_NAME" help:"The kafka_cluster label on every series."`
	Labels      Labels      `env:"ROLLCALL_LABELS" help:"Further labels for every series and alert, such as team=payments,env=prod."`

	ClustersFile  string   `env:"ROLLCALL_CLUSTERS_FILE" scope:"process" help:"A YAML file of clusters, for one daemon to watch many."`
	Listen        Listen   `env:"ROLLCALL_LISTEN" scope:"process" help:"Where to serve metrics, the API and the status page."`
	WebConfigFile string   `env:"ROLLCALL_WEB_CONFIG_FILE" scope:"process" help:"A Prometheus web configuration file, for HTTPS and basic auth."`
	StateDir      string   `env:"ROLLCALL_STATE_DIR" scope:"process" help:"Keeps budgets, events and recordings across rollcall's own restarts."`
	LogLevel      LogLevel `env:"ROLLCALL_LOG_LEVEL" scope:"process" help:"debug, info, warn or error."`

	PrometheusURL   ServerURL     `env:"ROLLCALL_PROMETHEUS_URL" help:"With ROLLCALL_ALERTMANAGER_URL, turns on the check of the alert wiring."`
	AlertmanagerURL ServerURL     `env:"ROLLCALL_ALERTMANAGER_URL" help:"The Alertmanager to check, and to ask which alerts it holds and sends."`
	HTTPConfigFile  string        `env:"ROLLCALL_HTTP_CONFIG_FILE" help:"Prometheus's HTTP client file, for TLS, tokens and headers to both servers."`
	WiringInterval  time.Duration `env:"ROLLCALL_WIRING_INTERVAL" min:"1s" max:"24h" help:"How often to check the alert wiring."`

	PollInterval      time.Duration `env:"ROLLCALL_POLL_INTERVAL" min:"100ms" max:"10m" help:"How often to read Metadata while nothing changes."`
	Confirm           time.Duration `env:"ROLLCALL_CONFIRM" min:"0s" max:"1h" help:"How long harm, or recovery, must last to count."`
	RestartBudget     time.Duration `env:"ROLLCALL_RESTART_BUDGET" min:"1s" max:"30d" help:"How long a broker that left in order may be away."`
	CrashBudget       time.Duration `env:"ROLLCALL_CRASH_BUDGET" min:"1s" max:"30d" help:"How long a broker that crashed may be away."`
	UnreachableBudget time.Duration `env:"ROLLCALL_UNREACHABLE_BUDGET" min:"1s" max:"30d" help:"How long a listed broker may be silent or out of date."`
	StallBudget       time.Duration `env:"ROLLCALL_STALL_BUDGET" min:"1s" max:"30d" help:"How long a catch-up may go without progress."`
	CatchupBudget     time.Duration `env:"ROLLCALL_CATCHUP_BUDGET" min:"1s" max:"30d" help:"How long a catch-up may take before it counts as slow."`
	SuppressLimit     time.Duration `env:"ROLLCALL_SUPPRESS_LIMIT" min:"1s" max:"30d" help:"Suppression ends so long after the cluster was last whole."`
	Linger            time.Duration `env:"ROLLCALL_LINGER" min:"0s" max:"24h" help:"How long suppression outlasts a restart."`
	MaxRestarts       int           `env:"ROLLCALL_MAX_RESTARTS" min:"1" max:"1000" help:"How often one broker may restart within one event."`
	RackRolls         bool          `env:"ROLLCALL_RACK_ROLLS" help:"Count orderly departures within one rack as one broker's."`
	IgnoreTopics      TopicPattern  `env:"ROLLCALL_IGNORE_TOPICS" help:"A regular expression for the topics whose harm is accepted."`

	CanaryTopic TopicName `env:"ROLLCALL_CANARY_TOPIC" help:"Turns on the canary, which writes to this topic, reads it back and commits offsets."`

	Daemons               string `env:"ROLLCALL_DAEMONS" scope:"process" help:"The URLs that maintenance, suppress and status call, separated by commas or spaces."`
	DaemonsHTTPConfigFile string `env:"ROLLCALL_DAEMONS_HTTP_CONFIG_FILE" scope:"process" help:"Prometheus's HTTP client file, for daemons behind TLS or a password."`

	Control    control.Settings
	Security   security.Settings
	MSK        msk.Settings
	Notify     notify.Settings
	CloudWatch cloudwatch.Settings

	// Unknown holds the ROLLCALL_ variables that are no setting and resemble none.
	Unknown []string
}

// Default returns the settings of an empty environment.
func Default() Config { return defaultsWith(detector.DefaultConfig()) }

func defaultsWith(d detector.Config) Config {
	return Config{
		ClusterName:       "kafka",
		Listen:            ":" + listenPort,
		LogLevel:          LogLevel{zerolog.InfoLevel},
		WiringInterval:    2 * time.Minute,
		PollInterval:      d.PollInterval,
		Confirm:           d.Confirm,
		RestartBudget:     d.RestartBudget,
		CrashBudget:       d.CrashBudget,
		UnreachableBudget: d.UnreachableBudget,
		StallBudget:       d.StallBudget,
		CatchupBudget:     d.CatchupBudget,
		SuppressLimit:     d.SuppressLimit,
		Linger:            d.Linger,
		MaxRestarts:       d.MaxRestarts,
		RackRolls:         d.RackRolls,
		IgnoreTopics:      TopicPattern{compiled: d.IgnoreTopics},
		MSK:               msk.Settings{PollInterval: msk.DefaultPollInterval},
		Notify:            notify.DefaultSettings(),
	}
}

// Load reads the settings. An empty variable counts as unset. Its error is one
// line that names the variable and what it takes.
func Load(environ map[string]string) (Config, error) { return Default().overlay(environ) }

// Budgets lays the variables that are set over a detector's configuration.
func Budgets(environ map[string]string, base detector.Config) (detector.Config, error) {
	c, err := defaultsWith(base).overlay(environ)
	return c.Detector(), err
}

func (c Config) overlay(environ map[string]string) (Config, error) {
	var err error
	if c.Unknown, err = unknownNames(environ); err != nil {
		return Config{}, err
	}
	for _, setting := range Settings() {
		if err := c.set(setting, environ[setting.Name], environ["HOME"]); err != nil {
			return Config{}, err
		}
	}
	if name := c.MSK.ClusterName(); name != "" && unquote(environ["ROLLCALL_CLUSTER_NAME"]) == "" {
		c.ClusterName = ClusterName(name)
	}
	// Metadata is read in rounds, which are a second apart.
	c.PollInterval = max(c.PollInterval, time.Second)
	return c, nil
}

// set parses one variable alone, since env's errors name only the Go field.
func (c *Config) set(s Setting, value, home string) error {
	if !s.verbatim {
		value = unquote(value)
	}
	if value == "" {
		return nil
	}
	value, err := s.expandHome(value, home)
	if err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	err = env.ParseWithOptions(c, env.Options{
		Environment: map[string]string{s.Name: value},
		FuncMap: map[reflect.Type]env.ParserFunc{
			reflect.TypeFor[bool]():          parseBool,
			reflect.TypeFor[int]():           s.parseInt,
			reflect.TypeFor[time.Duration](): s.parseDuration,
		},
	})
	if bad, ok := errors.AsType[env.ParseError](err); ok {
		return fmt.Errorf("%s: %w", s.Name, bad.Err)
	}
	return err
}

// unquote drops what env files and YAML block scalars leave around a value.
func unquote(value string) string {
	value = strings.TrimSpace(value)
	for _, quote := range []string{`"`, `'`} {
		if len(value) >= 2 && strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) {
			return strings.TrimSpace(value[1 : len(value)-1])
		}
	}
	return value
}

// Warnings name the settings that are accepted, and may not do what was meant.
func (c Config) Warnings() []string {
	if c.IgnoreTopics.warning == "" {
		return nil
	}
	return []string{"ROLLCALL_IGNORE_TOPICS is a regular expression, and " + c.IgnoreTopics.warning}
}

// Detector returns the settings that a verdict depends on.
func (c Config) Detector() detector.Config {
	return detector.Config{
		PollInterval:      c.PollInterval,
		Confirm:           c.Confirm,
		RestartBudget:     c.RestartBudget,
		CrashBudget:       c.CrashBudget,
		UnreachableBudget: c.UnreachableBudget,
		StallBudget:       c.StallBudget,
		CatchupBudget:     c.CatchupBudget,
		SuppressLimit:     c.SuppressLimit,
		Linger:            c.Linger,
		MaxRestarts:       c.MaxRestarts,
		RackRolls:         c.RackRolls,
		IgnoreTopics:      c.IgnoreTopics.compiled,
	}
}
