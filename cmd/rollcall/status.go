package main

import (
	"context"
	"errors"

	"rollcall/detector"
	"rollcall/internal/report"
)

func status(ctx context.Context, in *invocation) error {
	asJSON := in.flags.Bool("json", false, "Print JSON, as /api/v1/status does.")
	look, err := in.look(ctx)
	if err != nil {
		return err
	}
	defer look.Close()
	round, err := look.Settle(ctx)
	if err != nil {
		return errInterrupted
	}

	s := report.Status{KafkaCluster: string(look.config.ClusterName), Version: buildVersion(), Assessment: round.Assessment, Color: in.hasColor(in.stdout)}
	switch err := in.answer(s, *asJSON); {
	case err != nil:
		return err
	case round.Blind != nil:
		return exitTrouble
	case round.Verdict == detector.Healthy && len(round.Unexplained()) > 0:
		return errors.New(report.NoSignOfLife(round.Unexplained()))
	}
	return nil
}
