package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"rollcall/internal/config/spelling"
)

type command struct {
	name, args, summary string
	run                 func(context.Context, *invocation) error
}

func commands() []command {
	return []command{
		{name: "serve", args: "[FLAGS]", summary: "Watch the cluster, and serve metrics and a status page. The default.", run: serve},
		{name: "demo", args: "[SCENARIO]", summary: "Watch a simulated cluster restart and fail. Needs nothing else.", run: runDemo},
		{name: "status", args: "[FLAGS]", summary: "Take one look, or ask a daemon, and put it into words.", run: withAll(status)},
		{name: "check", args: "[FLAGS]", summary: "May I restart this broker now? Exit 0 yes, 1 no, 2 cannot tell.", run: checkRestart},
		{name: "roll", args: "--exec COMMAND [FLAGS] [BROKER...]", summary: "Restart brokers one at a time, and see each go and come back. Exit 1 if it stops.", run: rollBrokers},
		{name: "maintenance", args: "start|list|end", summary: "Tell the daemons that a broker or a rack will be away for a while.", run: maintenance},
		{name: "suppress", args: "off|on", summary: "Tell the daemons to hold back no alert for a while.", run: suppress},
		{name: "audit", args: "[--json]", summary: "What would break in the next rolling restart? Exit 1 if writes would stop.", run: withAll(auditCluster)},
		{name: "doctor", summary: "Why can rollcall not see the cluster, and what would fix that?", run: withAll(runDoctor)},
		{name: "replay", args: "FILE", summary: "Judge a recording again, under any budgets.", run: replay},
		{name: "backtest", args: "[FLAGS]", summary: "What would rollcall have held and paged? An estimate from your Prometheus.", run: withAll(runBacktest)},
		{name: "wire", args: "[FLAGS]", summary: "Would Alertmanager hold back your restart alerts? Exit 0 if so; --out writes the fix.", run: withAll(wireAlerts)},
		{name: "rules", args: "[FLAGS]", summary: "Print Prometheus's rules, with your own links, interval and clusters.", run: printRules},
		{name: "notify", args: "--test", summary: "Send each receiver a test page. Exit 0 if all accept it.", run: testReceivers},
		{name: "healthcheck", summary: "Exit 0 if the daemon at ROLLCALL_LISTEN answers, else 1.", run: healthcheck},
		{name: "version", summary: "Print the version.", run: printVersion},
		{name: "help", args: "[COMMAND]", summary: "List the commands and settings, or one command's flags.", run: help},
	}
}

func dispatch(ctx context.Context, in *invocation) error {
	name := "serve"
	if len(in.args) > 0 {
		name, in.args = in.args[0], in.args[1:]
	}
	switch name {
	case "-h", "-help", "--help":
		name = "help"
	case "-v", "-V", "-version", "--version":
		name = "version"
	}
	var known []string
	for _, c := range commands() {
		if c.name == name {
			in.command, in.flags = c, pflag.NewFlagSet(name, pflag.ContinueOnError)
			return c.run(ctx, in)
		}
		known = append(known, c.name)
	}
	return unknownCommand(name, known)
}

func unknownCommand(name string, known []string) error {
	if meant, ok := spelling.Nearest(strings.ToLower(strings.TrimLeft(name, "-")), known); ok {
		return fmt.Errorf("%q is not a command: did you mean \"rollcall %s\"?", name, meant)
	}
	if strings.HasPrefix(name, "-") {
		flag, _, _ := strings.Cut(name, "=")
		return fmt.Errorf("unknown flag %s: flags follow a command, and settings are environment variables (see rollcall --help)", flag)
	}
	return fmt.Errorf("%q is not a command: there are %s", name, strings.Join(known, ", "))
}
