package main

import (
	"context"

	"rollcall/detector"
	"rollcall/internal/cli/control"
	api "rollcall/internal/control"
)

func suppress(ctx context.Context, in *invocation) error {
	return in.subcommand(ctx,
		command{name: "off", args: "--for DURATION [FLAGS]", summary: "Hold back no alert of this cluster for so long, whatever any instance concludes.", run: suppressOff},
		command{name: "on", args: "[FLAGS]", summary: "End that early.", run: suppressOn},
	)
}

func suppressOff(ctx context.Context, in *invocation) error {
	var request api.Request
	remote, err := in.parseDeclaration(detector.SuppressOff, &request)
	if err != nil {
		return err
	}
	return remote.change(ctx, func(c *control.Client) (control.Outcome, error) { return c.SuppressOff(ctx, request), nil })
}

func suppressOn(ctx context.Context, in *invocation) error {
	remote := in.remoteFlags()
	if _, err := in.parse(0, 0); err != nil {
		return err
	}
	return remote.change(ctx, func(c *control.Client) (control.Outcome, error) { return c.SuppressOn(ctx), nil })
}
