// Package wire is the command that says what a team's alerts do in a restart, and writes the fix.
package wire

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"rollcall/detector"
	"rollcall/internal/wiring"
	"rollcall/internal/wiring/promapi"
)

const (
	formatFiles    = "files"
	formatOperator = "operator"
	maxBrokers     = 1000
)

// A Command is the command line.
type Command struct {
	JSON bool
	// Deferred leaves the writing of files to WriteAll.
	Deferred bool

	flags                                *pflag.FlagSet
	prometheus, alertmanager, httpConfig string
	prometheusConfig, alertmanagerConfig string
	out, format                          string
	targets, match, brokerTargets        []string
	ruleFiles                            []string
	brokers                              int
	options                              wiring.Options
}

// New defines the flags.
func New(flags *pflag.FlagSet) *Command {
	c := &Command{flags: flags}
	flags.StringVar(&c.prometheus, "prometheus", "", "Prometheus's `URL`.")
	flags.StringVar(&c.alertmanager, "alertmanager", "", "Alertmanager's `URL`.")
	flags.StringVar(&c.httpConfig, "http-config", "", "Prometheus's usual HTTP client `FILE`, for TLS, tokens and headers.")
	flags.StringArrayVar(&c.match, "match", nil, "`MATCHERS` that pick this cluster's targets, such as 'cluster=\"prod-eu\"'.")
	flags.StringArrayVar(&c.brokerTargets, "broker", nil, "Which target is a broker's, as `ID=MATCHERS`, such as '1=pod=\"kafka-0\"'. Repeat it.")
	flags.StringArrayVar(&c.options.Hold, "hold", nil, "Hold the alert of this `NAME`, whatever its class. Repeat it.")
	flags.StringArrayVar(&c.options.NeverHold, "never-hold", nil, "Never hold the alert of this `NAME`. Repeat it.")
	flags.StringVar(&c.options.Pager, "pager", "", "The `RECEIVER` of rollcall's pages. Default: that of your Kafka harm alerts.")
	flags.StringVar(&c.options.Tickets, "tickets", "", "The `RECEIVER` of rollcall's tickets. Default: that of your Kafka warnings, or else the pager.")
	flags.StringVar(&c.out, "out", "", "Write the fix to this `DIR`, and print the diff.")
	flags.StringVar(&c.prometheusConfig, "prometheus-config", "", "Your prometheus.yml: the `FILE` that --out adds to.")
	flags.StringVar(&c.alertmanagerConfig, "alertmanager-config", "", "Your alertmanager.yml: the `FILE` that --out adds to.")
	flags.StringSliceVar(&c.targets, "target", nil, "`HOST:PORT` at which Prometheus is to scrape rollcall. Repeat it for each instance.")
	flags.StringVar(&c.format, "format", formatFiles, "What --out writes: `FORMAT` is files, or operator for Helm values and prometheus-operator resources.")
	flags.StringArrayVar(&c.ruleFiles, "rules", nil, "Only classify the alerts of each `FILE` that follows. Needs no server, and no Kafka.")
	flags.IntVar(&c.brokers, "brokers", 0, "With --rules, the cluster has `N` brokers.")
	flags.BoolVar(&c.JSON, "json", false, "Print JSON.")
	return c
}

// validate takes the arguments that are not flags.
func (c *Command) validate(args []string) error {
	for _, name := range c.options.Hold {
		if slices.Contains(c.options.NeverHold, name) {
			return fmt.Errorf("both --hold and --never-hold name %q", name)
		}
	}
	if c.ruleFiles != nil {
		c.ruleFiles = append(c.ruleFiles, args...)
		if c.flags.Changed("brokers") && (c.brokers < 1 || c.brokers > maxBrokers) {
			return fmt.Errorf("--brokers takes a number from 1 to %d", maxBrokers)
		}
		return c.refuse("does not go with --rules, which asks no server", "prometheus", "alertmanager", "http-config", "match", "broker",
			"pager", "tickets", "out", "prometheus-config", "alertmanager-config", "target", "format")
	}
	switch {
	case len(args) > 0:
		return fmt.Errorf("unexpected argument %q", args[0])
	case c.prometheus == "" || c.alertmanager == "":
		return errors.New("wire needs --prometheus URL and --alertmanager URL, or else --rules FILE")
	case c.format != formatFiles && c.format != formatOperator:
		return fmt.Errorf("--format is %s or %s", formatFiles, formatOperator)
	case c.out == "" && (c.format == formatOperator || c.flags.Changed("out")):
		return errors.New("say where to write, with --out DIR")
	case c.out != "" && c.format == formatFiles && (c.prometheusConfig == "" || c.alertmanagerConfig == ""):
		return errors.New("--out adds to your files: name them with --prometheus-config and --alertmanager-config")
	}
	return cmp.Or(c.refuse("goes with --rules: otherwise the cluster says how many there are", "brokers"), c.parseTargets(), c.parseMatchers())
}

func (c *Command) refuse(why string, names ...string) error {
	if i := slices.IndexFunc(names, c.flags.Changed); i >= 0 {
		return fmt.Errorf("--%s %s", names[i], why)
	}
	return nil
}

func (c *Command) parseTargets() error {
	for i, target := range c.targets {
		target = strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(target), "http://"), "/metrics"), "/")
		host, port, err := net.SplitHostPort(target)
		if n, _ := strconv.ParseUint(port, 10, 32); err != nil || host == "" || n == 0 || n > 65535 || strings.ContainsAny(host, "/@ \t\r\n") {
			return errors.New("--target takes HOST:PORT, such as rollcall-1:19308")
		}
		c.targets[i] = target
	}
	c.targets = slices.Compact(slices.Sorted(slices.Values(c.targets)))
	return nil
}

func (c *Command) parseMatchers() (err error) {
	if c.options.Match, err = promapi.ParseMatch(c.match); err != nil {
		return err
	}
	c.options.Brokers = map[detector.BrokerID]promapi.Matchers{}
	for _, stated := range c.brokerTargets {
		number, text, _ := strings.Cut(stated, "=")
		id, idErr := strconv.ParseUint(strings.TrimSpace(number), 10, 31)
		matchers, err := promapi.ParseMatch([]string{text})
		if idErr != nil || err != nil {
			return fmt.Errorf(`--broker %q is not a broker's id and label matchers, such as '1=pod="kafka-0"'`, stated)
		}
		c.options.Brokers[detector.BrokerID(id)] = matchers
	}
	return nil
}
