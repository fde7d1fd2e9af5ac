package main

import (
	"bufio"
	"context"
	"fmt"
	"os"

	"rollcall/detector"
	"rollcall/internal/config"
	"rollcall/internal/report"
	"rollcall/internal/state/recording"
)

func replay(ctx context.Context, in *invocation) error {
	asJSON := in.flags.Bool("json", false, "print JSON")
	args, err := in.parse(1, 1)
	if err != nil {
		return err
	}
	// Read first, so that a bad setting is not blamed on the file.
	environ, err := in.budgetsEnviron()
	if err != nil {
		return err
	}
	cfg, err := config.Load(environ)
	if err != nil {
		return err
	}
	in.warn(cfg)
	withBudgets := func(recorded detector.Config) (detector.Config, error) { return config.Budgets(environ, recorded) }

	// Nothing interrupts the opening of a pipe, so a signal leaves it behind.
	var result *recording.Replay
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = replayFile(args[0], withBudgets)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err = <-done:
	}
	if err != nil {
		return err
	}
	if *asJSON {
		err = report.JSON(in.stdout, result)
	} else {
		err = report.Replay(in.stdout, result)
	}
	if err == nil && result.Differing > 0 && len(result.Overrides) == 0 {
		return exitNo
	}
	return err
}

func replayFile(path string, adjust recording.Adjust) (*recording.Replay, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a directory: replay takes one file from the recordings directory in ROLLCALL_STATE_DIR", path)
	}
	const firstLine = `{"part"`
	content := bufio.NewReader(file)
	if start, _ := content.Peek(len(firstLine)); string(start) == firstLine {
		return nil, fmt.Errorf("%s is a recording that has been unzipped: gzip it again, or replay the original", path)
	}
	result, err := recording.Judge(content, adjust)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}
