package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"rollcall/internal/config"
)

// version is set by a release build: -ldflags "-X main.version=v1.2.3".
var version string

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "devel"
}

func printVersion(_ context.Context, in *invocation) error {
	if _, err := in.parse(0, 0); err != nil {
		return err
	}
	_, err := fmt.Fprintf(in.stdout, "rollcall %s (%s, %s/%s)\n", buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}

func help(ctx context.Context, in *invocation) error {
	args, err := in.parse(0, 1)
	if err != nil {
		return err
	}
	if len(args) == 1 {
		in.args = []string{args[0], "--help"}
		return dispatch(ctx, in)
	}
	w := tabwriter.NewWriter(in.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "rollcall watches a Kafka cluster, and tells a restart from an incident.\n\nUsage: rollcall [COMMAND] [FLAGS]\n\nCommands:\n")
	for _, c := range commands() {
		fmt.Fprintf(w, "  %s %s\t%s\n", c.name, c.args, c.summary)
	}
	fmt.Fprint(w, "\nSettings, as environment variables:\n")
	for _, s := range config.Settings() {
		if s.Default != "" {
			s.Help += " (default " + s.Default + ")"
		}
		fmt.Fprintf(w, "  %s\t%s\n", s.Name, s.Help)
	}
	fmt.Fprint(w, "\nFor a command's flags: rollcall COMMAND --help\n")
	return w.Flush()
}

func (in *invocation) printUsage() {
	usage := strings.TrimSpace(in.command.name + " " + in.command.args)
	fmt.Fprintf(in.stdout, "Usage: rollcall %s\n\n%s\n", usage, in.command.summary)
	if in.flags.HasFlags() {
		fmt.Fprintln(in.stdout, "\nFlags:")
		w := tabwriter.NewWriter(in.stdout, 0, 0, 2, ' ', 0)
		in.flags.VisitAll(func(f *pflag.Flag) {
			value, usage := pflag.UnquoteUsage(f)
			fmt.Fprintf(w, "  --%s %s\t%s\n", f.Name, value, usage)
		})
		w.Flush()
	}
	fmt.Fprint(in.stdout, "\nFor the settings: rollcall --help\n")
}
