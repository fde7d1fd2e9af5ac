package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"rollcall/internal/connect/access"
	"rollcall/internal/daemon"
	"rollcall/internal/tuning"
	"rollcall/internal/web"
	"rollcall/internal/wiring/watch"
)

const retryInterval = 10 * time.Second

func serve(ctx context.Context, in *invocation) error {
	keepTrying := in.flags.Bool("keep-trying", false, "After an error, try again every 10 seconds. For a sidecar, whose exit would make its pod unready.")
	if _, err := in.parse(0, 0); err != nil {
		return err
	}
	for {
		err := serveOnce(ctx, in)
		if err == nil || !*keepTrying {
			return err
		}
		printError(in.stderr, err)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(retryInterval):
		}
	}
}

func serveOnce(ctx context.Context, in *invocation) error {
	options, err := in.daemonOptions()
	if err != nil {
		return err
	}
	cfg, log := options.Config, options.Logger
	if err := web.Validate(cfg.WebConfigFile); err != nil {
		return fmt.Errorf("ROLLCALL_WEB_CONFIG_FILE: takes a Prometheus web configuration file: %w", err)
	}
	// Even with no file to read again: a reload must not end the daemon.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	options.Hangups = hangups
	listener, err := net.Listen("tcp", string(cfg.Listen))
	if err != nil {
		return fmt.Errorf("ROLLCALL_LISTEN: takes a free address of this host: %w", err)
	}
	tuning.Apply(ctx, in.environ, options.File != nil)

	started := log.Info().Str("version", buildVersion())
	if options.File == nil {
		started.Str("kafka_cluster", string(cfg.ClusterName)).Strs("brokers", cfg.Brokers)
	} else {
		started.Str("clusters_file", cfg.ClustersFile)
	}
	started.Stringer("listen", listener.Addr()).Msg("started")
	for _, name := range cfg.Unknown {
		log.Warn().Str("variable", name).Msg("ignoring a variable that is not a setting")
	}
	if err := daemon.Serve(ctx, listener, options); err != nil {
		return err
	}
	log.Info().Msg("stopped")
	return nil
}

// daemonOptions refuses a bad file. Without a file, it also refuses a cluster that
// cannot be watched, since there is no other for the daemon to be of use to.
func (in *invocation) daemonOptions() (o daemon.Options, err error) {
	if o.Config, err = in.processSettings(); err != nil {
		return o, err
	}
	o.Version, o.Logger = buildVersion(), in.logger(o.Config)
	if path := o.Config.ClustersFile; path != "" {
		if o.File, err = daemon.OpenClustersFile(path, in.environ); err == nil && in.cluster != "" && len(o.File.Searches) == 0 {
			_, err = o.File.Find(in.cluster)
		}
		o.Only = in.cluster
		return o, err
	}
	if _, err := in.settings(); err != nil {
		return o, err
	}
	cluster, err := access.Open(o.Config.Brokers, o.Config.Security, o.Config.MSK, zerolog.Nop())
	if err != nil {
		return o, err
	}
	if len(o.Config.Brokers) == 0 && o.Config.MSK.ClusterARN == "" {
		o.Config.Brokers = cluster.Bootstrap
	}
	_, err = watch.Open(o.Config)
	return o, err
}
