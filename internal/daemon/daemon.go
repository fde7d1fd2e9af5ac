// Package daemon is a monitor, and the HTTP server for what it concludes.
package daemon

import (
	"context"
	"errors"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"rollcall/internal/metrics"
	"rollcall/internal/monitor"
	"rollcall/internal/web"
)

// Run serves at once, and watches until ctx ends. It closes the listener.
func Run(ctx context.Context, listener net.Listener, o monitor.Options) error {
	cluster, err := NewCluster(o)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics.Handler(cluster.Metrics()))
	mux.Handle("/", cluster.Handler())

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return web.Serve(ctx, listener, mux, o.Config.WebConfigFile, o.Logger) })
	group.Go(func() error { cluster.Run(ctx); return nil })
	return group.Wait()
}
