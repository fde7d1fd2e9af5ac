package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"rollcall/detector"
	"rollcall/internal/cli/control"
	api "rollcall/internal/control"
)

func maintenance(ctx context.Context, in *invocation) error {
	return in.subcommand(ctx,
		command{name: "start", args: "--broker ID|--rack NAME --for DURATION [FLAGS]", run: startMaintenance,
			summary: "Let these brokers be away, and catch up, for so long. Harm and other brokers still page."},
		command{name: "list", args: "[FLAGS]", summary: "List what is declared, suppression that is off included.", run: listDeclarations},
		command{name: "end", args: "[ID|--broker ID|--rack NAME] [FLAGS]", summary: "End maintenance early. If only one is declared, it need not be named.", run: endMaintenance},
	)
}

func startMaintenance(ctx context.Context, in *invocation) error {
	var request api.Request
	in.subjectFlags(&request.Subject)
	remote, err := in.parseDeclaration(detector.DeclaredMaintenance, &request)
	if err != nil {
		return err
	}
	return remote.change(ctx, func(c *control.Client) (control.Outcome, error) { return c.StartMaintenance(ctx, request) })
}

func listDeclarations(ctx context.Context, in *invocation) error {
	remote := in.remoteFlags()
	if _, err := in.parse(0, 0); err != nil {
		return err
	}
	return remote.read(ctx, func(c *control.Client) (control.Outcome, error) { return c.List(ctx), nil })
}

func endMaintenance(ctx context.Context, in *invocation) error {
	var selection api.Selection
	in.subjectFlags(&selection.Subject)
	remote := in.remoteFlags()
	ids, err := in.parse(0, 1)
	if err != nil {
		return err
	}
	if selection.ID = strings.Join(ids, ""); len(ids) > 0 && selection.ID == "" {
		return errors.New("the id is empty")
	}
	if err := selection.Validate(); err != nil {
		return fmt.Errorf("%w (see rollcall maintenance end --help)", err)
	}
	return remote.change(ctx, func(c *control.Client) (control.Outcome, error) { return c.EndMaintenance(ctx, selection) })
}

// subjectFlags refuse an empty value: it is a script's unset variable, and would turn the command into another.
func (in *invocation) subjectFlags(s *api.Subject) {
	in.flags.Func("broker", "The `ID` of a broker. Repeat it, or use commas, for several.", func(text string) error {
		for word := range strings.SplitSeq(text, ",") {
			id, err := strconv.ParseUint(strings.TrimSpace(word), 10, 31)
			if err != nil {
				return errors.New("takes broker ids, such as 2 or 2,5")
			}
			s.Brokers = append(s.Brokers, detector.BrokerID(id))
		}
		return nil
	})
	in.flags.Func("rack", "The `NAME` of a rack, for all of its brokers.", func(text string) error {
		if text = strings.TrimSpace(text); text == "" || s.Rack != "" {
			return errors.New("takes the name of one rack")
		}
		s.Rack = text
		return nil
	})
}

// parseDeclaration adds the flags that both kinds have, and parses them all.
func (in *invocation) parseDeclaration(kind detector.DeclarationKind, request *api.Request) (*remote, error) {
	var length time.Duration
	in.flags.Func("for", "It expires after this `DURATION`, such as 6h. Required.", setDuration(&length))
	in.flags.StringVar(&request.Reason, "reason", "", "One line of `TEXT`, for the page, the metrics and the event's timeline.")
	remote := in.remoteFlags()
	if _, err := in.parse(0, 0); err != nil {
		return nil, err
	}
	request.For = detector.Seconds(length.Seconds())
	err := request.Validate(kind)
	if !in.flags.Changed("for") {
		err = fmt.Errorf("%s needs --for, such as --for 1h: every declaration expires", in.command.name)
	}
	if err != nil {
		return nil, fmt.Errorf("%w (see rollcall %s --help)", err, in.command.name)
	}
	return remote, nil
}

// subcommand runs the one that the first argument names.
func (in *invocation) subcommand(ctx context.Context, subcommands ...command) error {
	var names []string
	for _, c := range subcommands {
		if len(in.args) > 0 && in.args[0] == c.name {
			c.name = in.command.name + " " + c.name
			in.command, in.args = c, in.args[1:]
			return c.run(ctx, in)
		}
		names = append(names, c.name)
	}
	if len(in.args) == 0 || !slices.Contains([]string{"-h", "-help", "--help", "help"}, in.args[0]) {
		return fmt.Errorf("%[1]s is followed by one of %[2]s, and then by flags (see rollcall %[1]s --help)", in.command.name, strings.Join(names, ", "))
	}
	fmt.Fprintf(in.stdout, "Usage: rollcall %s %s\n\n%s\n\n", in.command.name, in.command.args, in.command.summary)
	for _, c := range subcommands {
		fmt.Fprintf(in.stdout, "  %s %s\n      %s\n", c.name, c.args, c.summary)
	}
	_, err := fmt.Fprintf(in.stdout, "\nEach needs --daemon URL or ROLLCALL_DAEMONS, and a change needs ROLLCALL_ADMIN_TOKEN.\nFor the flags: rollcall %s %s --help\n", in.command.name, names[0])
	return err
}
