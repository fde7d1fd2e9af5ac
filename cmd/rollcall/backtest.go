package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"rollcall/detector"
	"rollcall/internal/backtest"
	"rollcall/internal/config"
	"rollcall/internal/wiring/promapi"
)

const longestBacktest = 5 * 365 * 24 * time.Hour

func runBacktest(ctx context.Context, in *invocation) error {
	address := in.flags.String("prometheus", "", "The `URL` of the Prometheus that has Kafka's series and your alerts.")
	since := in.flags.String("since", "90d", "How far back to look: a `DURATION` such as 90d, 12w, 36h or 10m.")
	match := in.flags.StringArray("match", nil, "Label `MATCHERS` that choose one cluster, such as 'cluster=\"prod-eu\"'.")
	httpConfig := in.flags.String("http-config", "", "Prometheus's HTTP client `FILE`, for TLS, tokens and tenant headers.")
	asJSON := in.flags.Bool("json", false, "Print JSON.")
	htmlFile := in.flags.String("html", "", "Also write a report with a timeline to this `FILE`.")
	if _, err := in.parse(0, 0); err != nil {
		return err
	}
	if err := in.defaultServers(); err != nil {
		return err
	}
	if in.all != nil && *htmlFile != "" && !in.all.templated("html") {
		extension := filepath.Ext(*htmlFile)
		*htmlFile = strings.TrimSuffix(*htmlFile, extension) + "-" + config.ClusterName(in.cluster).FileName() + extension
	}
	if *address == "" {
		return errors.New("backtest needs --prometheus URL (see rollcall backtest --help)")
	}
	window, err := parseSince(*since)
	if err != nil {
		return err
	}
	now := time.Now()
	options := backtest.Options{Start: now.Add(-window), End: now, Progress: showProgress(in.stderr)}
	if options.Match, err = promapi.ParseMatch(*match); err != nil {
		return err
	}
	environ, err := in.budgetsEnviron()
	if err != nil {
		return err
	}
	if options.Budgets, err = config.Budgets(environ, detector.DefaultConfig()); err != nil {
		return err
	}
	// Tried now, so that a slip does not cost the wait.
	if _, err := os.Stat(filepath.Dir(*htmlFile)); err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	api, err := promapi.New("Prometheus", *address, promapi.Options{HTTPConfigFile: *httpConfig})
	if err != nil {
		return err
	}
	defer api.Close()
	if in.needsMatch(*match) {
		own, err := matchByName(ctx, api, options, in.cluster, in.file.Clusters)
		if err != nil {
			return err
		}
		options.Match = append(options.Match, own)
	}

	result, err := backtest.Run(ctx, api, options)
	if ctx.Err() != nil {
		return errInterrupted
	}
	if err != nil {
		return err
	}
	if err := in.answer(result, *asJSON); err != nil || *htmlFile == "" {
		return err
	}
	var page bytes.Buffer
	if err := result.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(*htmlFile, page.Bytes(), 0o666)
}

// parseSince takes Prometheus's durations, and Go's fractions.
func parseSince(text string) (time.Duration, error) {
	window, err := time.ParseDuration(strings.TrimSpace(text))
	if inDays, other := model.ParseDuration(strings.TrimSpace(text)); other == nil {
		window, err = time.Duration(inDays), nil
	}
	if err != nil || window < time.Second || window > longestBacktest {
		return 0, fmt.Errorf("--since %q is not a duration from 1s to 5y, such as 90d, 12w, 36h or 10m", text)
	}
	return window, nil
}

// showProgress keeps one line up to date on a terminal. Elsewhere it writes a line for each quarter.
func showProgress(w io.Writer) func(stage string, done, total int) {
	return func(stage string, done, total int) {
		switch line := fmt.Sprintf("%s: %d%%", stage, 100*done/total); {
		case isTerminal(w) && done < total:
			fmt.Fprint(w, line, "\r")
		case 4*done/total > 4*(done-1)/total:
			fmt.Fprintln(w, line)
		}
	}
}
