package web

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"github.com/rs/zerolog"
)

const shutdownGrace = 2 * time.Second

// Validate reads a Prometheus web configuration file, and the files that it names.
func Validate(configFile string) error {
	if info, err := os.Stat(configFile); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return errors.New("it is a pipe, and is read again for every request")
	}
	err := toolkit.Validate(configFile)
	if err == nil {
		return nil
	}
	return errors.New(strings.Join(strings.Fields(quotedValue.ReplaceAllString(err.Error(), "")), " "))
}

// quotedValue is how YAML's errors show a value, which may be a password.
var quotedValue = regexp.MustCompile("`.*`")

// Serve answers on the listener until ctx ends. The file may be "".
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, configFile string, log zerolog.Logger) error {
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		// Every port scan and TCP health check is a failed TLS handshake.
		ErrorLog: slog.NewLogLogger(zerolog.NewSlogHandler(log), slog.LevelDebug),
	}
	defer server.Close()
	defer listener.Close() // a bad file ends the toolkit before the server has taken it over

	failed := make(chan error, 1)
	go func() {
		problems := slog.New(zerolog.NewSlogHandler(log.Level(max(log.GetLevel(), zerolog.WarnLevel))))
		failed <- toolkit.Serve(listener, server, &toolkit.FlagConfig{WebConfigFile: &configFile}, problems)
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	_ = server.Shutdown(grace) // Close ends what is left
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// StuckAfter is how long a cluster may go without a round before /healthz fails.
const StuckAfter = stuckAfter

// Reply answers with JSON.
func Reply(w http.ResponseWriter, status int, body any) { reply(w, status, body) }

// Refuse answers with an error, as JSON.
func Refuse(w http.ResponseWriter, status int, why string) { reply(w, status, problem{why}) }
