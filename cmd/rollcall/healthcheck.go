package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"time"

	"rollcall/internal/config"
)

func healthcheck(ctx context.Context, in *invocation) error {
	if _, err := in.parse(0, 0); err != nil {
		return err
	}
	cfg, err := in.processSettings()
	if err != nil {
		return err
	}
	path := "/healthz"
	if in.cluster != "" {
		path = "/clusters/" + config.ClusterName(in.cluster).Segment() + path
	}
	status, err := getStatus(ctx, "http://"+dialable(string(cfg.Listen))+path)
	// Behind HTTPS or a password, a refusal is as good a sign of life.
	refused := cfg.WebConfigFile != "" && status/100 == 4 && status != http.StatusNotFound
	if err == nil && status != http.StatusOK && !refused {
		err = fmt.Errorf("%s answered %d", path, status)
	}
	if err != nil {
		fmt.Fprintln(in.stderr, "rollcall: not healthy:", err)
		return exitNo
	}
	return nil
}

// dialable turns "every address" into loopback.
func dialable(listen string) string {
	host, port, _ := net.SplitHostPort(listen)
	if ip, _ := netip.ParseAddr(host); host == "" || ip.IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}

func getStatus(ctx context.Context, address string) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, err
	}
	withoutProxy := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 3 * time.Second}
	response, err := withoutProxy.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}
