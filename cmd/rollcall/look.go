package main

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/rs/zerolog"

	"rollcall/collector"
	"rollcall/internal/config"
	"rollcall/internal/connect/access"
	"rollcall/internal/monitor"
	"rollcall/internal/report"
)

// A look is a one-shot command's own view of the cluster. It touches neither
// a running daemon nor its state.
type look struct {
	*monitor.Poller
	config    config.Config
	collector *collector.Collector
	dialer    collector.Dialer
}

var errInterrupted = errors.New("interrupted")

// look parses the command's flags, and prepares to ask Kafka.
func (in *invocation) look(ctx context.Context) (*look, error) {
	if _, err := in.parse(0, 0); err != nil {
		return nil, err
	}
	return in.openLook(ctx)
}

// openLook is for a command that has parsed its own arguments.
func (in *invocation) openLook(ctx context.Context) (*look, error) {
	cfg, err := in.settings()
	if err != nil {
		return nil, err
	}
	in.warn(cfg)
	// What goes wrong is part of the answer, so the log would only repeat it.
	log := in.logger(cfg)
	if cfg.LogLevel.Level > zerolog.DebugLevel {
		log = log.Level(zerolog.ErrorLevel)
	}
	cluster, err := access.Open(cfg.Brokers, cfg.Security, cfg.MSK, log)
	if err != nil {
		return nil, err
	}
	cfg.Brokers = cluster.Bootstrap
	// A long interval is for a daemon's thrift, and would keep a person waiting.
	cfg.PollInterval = min(cfg.PollInterval, config.Default().PollInterval)
	c := collector.New(collector.Config{Bootstrap: cfg.Brokers, PollInterval: cfg.PollInterval, Dialer: cluster.Dialer, Logger: log})
	return &look{Poller: monitor.Brief(c, cfg.Detector(), cluster.MSK.Look(ctx)), config: cfg, collector: c, dialer: cluster.Dialer}, nil
}

func (l *look) Close() { l.collector.Close() }

// answer writes what a look came to: as JSON, or as text that fits the terminal.
func (in *invocation) answer(result interface{ Print(io.Writer) }, asJSON bool) error {
	if asJSON {
		return report.JSON(in.stdout, result)
	}
	var text strings.Builder
	result.Print(&text)
	_, err := io.WriteString(in.stdout, report.Fold(text.String(), terminalWidth(in.stdout)))
	return err
}
