package main

import (
	"context"
	"errors"
	"math"
	"os"
	"strings"
	"time"

	"rollcall/internal/cli/roll"
	"rollcall/internal/monitor"
)

func rollBrokers(ctx context.Context, in *invocation) error {
	options, err := in.rollOptions()
	if err != nil {
		return err
	}
	look, err := in.openLook(ctx)
	if err != nil {
		return err
	}
	defer look.Close()
	dir, err := roll.ProgressDir(look.config.StateDir, in.environ)
	if err != nil {
		return err
	}
	r := roll.Roll{
		Options: options,
		Cluster: roll.Cluster{
			Rounds:       monitor.Attended(look.collector, look.config.Detector()),
			ReadMetadata: look.collector.Refresh,
			Dialer:       look.dialer,
		},
		Exec:        roll.Shell{Environ: in.environ, Stdin: os.Stdin, Stdout: in.stdout, Stderr: in.stderr}.Run,
		ProgressDir: dir,
		Display:     roll.NewDisplay(in.stderr, terminalWidth(in.stderr)),
		Out:         in.stdout,
	}
	err = r.Run(ctx)
	if err != nil && ctx.Err() != nil {
		return errInterrupted
	}
	if _, stopped := errors.AsType[*roll.StopError](err); stopped {
		printError(in.stderr, err)
		return exitNo
	}
	return err
}

func (in *invocation) rollOptions() (o roll.Options, err error) {
	o = roll.Options{Wait: 30 * time.Minute, Stable: 30 * time.Second, Timeout: 30 * time.Minute}
	command := in.flags.String("exec", "", "The shell `COMMAND` that restarts one broker. It may use {host}, {id}, {port} and {rack}.")
	in.flags.Func("wait", "Wait this `DURATION` at most for each go-ahead, and for each broker's return. Default 30m.", setDuration(&o.Wait))
	in.flags.Func("stable", "Each go-ahead must last for this `DURATION`. Default 30s.", setDuration(&o.Stable))
	in.flags.Func("timeout", "End a command that has not returned after this `DURATION`. Default 30m.", setDuration(&o.Timeout))
	in.flags.BoolVar(&o.AllowFragile, "allow-fragile", false, "Accept harm to partitions that cannot survive any restart.")
	in.flags.BoolVar(&o.DryRun, "dry-run", false, "Print the order and the commands, and run none.")
	in.flags.BoolVar(&o.FromStart, "from-start", false, "Do not resume a roll that stopped.")
	o.Brokers, err = in.parse(0, math.MaxInt)
	o.Command = roll.Command(*command)
	switch {
	case err != nil:
	case strings.TrimSpace(*command) == "" || strings.HasPrefix(*command, "-"):
		err = errors.New("roll needs a restart command, such as --exec 'ssh {host} sudo systemctl restart kafka'")
	case o.Timeout == 0:
		err = errors.New("--timeout must be more than 0")
	}
	return o, err
}
