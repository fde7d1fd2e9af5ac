package main

import (
	"context"
	"errors"

	"rollcall/detector"
	"rollcall/internal/cli/control"
	"rollcall/internal/report"
)

func status(ctx context.Context, in *invocation) error {
	remote := in.remoteFlags()
	in.listClusters = remote.clusters
	if _, err := in.parse(0, 0); err != nil {
		return err
	}
	if remote.named() {
		return remote.read(ctx, func(c *control.Client) (control.Outcome, error) { return c.Status(ctx), nil })
	}
	look, err := in.openLook(ctx)
	if err != nil {
		return err
	}
	defer look.Close()
	round, err := look.Settle(ctx)
	if err != nil {
		return errInterrupted
	}

	s := report.Status{KafkaCluster: string(look.config.ClusterName), Version: buildVersion(), Assessment: round.Assessment, Color: in.hasColor(in.stdout)}
	switch err := in.answer(s, remote.asJSON); {
	case err != nil:
		return err
	case round.Blind != nil:
		return exitTrouble
	case round.Verdict == detector.Healthy && len(round.Unexplained()) > 0:
		return errors.New(report.NoSignOfLife(round.Unexplained()))
	}
	return nil
}
