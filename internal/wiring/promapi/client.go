// Package promapi reads the HTTP APIs of Prometheus, of servers that imitate
// it, and of Alertmanager. It changes nothing on them.
package promapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/common/config"
)

const (
	// DefaultTimeout outlasts Prometheus's own limit of two minutes on a query, whose error says more.
	DefaultTimeout = 130 * time.Second
	// MaxAnswerBytes limits one answer, after decompression.
	MaxAnswerBytes = 64 << 20

	dialTimeout = 10 * time.Second
	// Proxies commonly refuse a request line over 8 KiB.
	maxQueryString = 7 << 10
)

// ErrTooLarge marks a request for too much at once: the answer passed
// its limit, or the server refused it over a limit on samples, series or points.
var ErrTooLarge = errors.New("too large")

// Options may be left empty.
type Options struct {
	// HTTPConfigFile names Prometheus's usual HTTP client file, as promtool and amtool take it.
	HTTPConfigFile string
	// Timeout limits each request. Zero means DefaultTimeout.
	Timeout time.Duration
	// AnswerLimit is in bytes. Zero means MaxAnswerBytes.
	AnswerLimit int
}

// A Client reads from one server. It is safe for concurrent use.
type Client struct {
	server      string
	base        *url.URL
	http        *http.Client
	answerLimit int
}

// New makes a client without connecting. Errors call the server by the given
// name, such as "Prometheus" or "Alertmanager".
func New(server, address string, o Options) (*Client, error) {
	base, err := parseURL(address)
	if err != nil {
		return nil, fmt.Errorf("the URL of %s %w", server, err)
	}
	client, err := NewHTTPClient(o.HTTPConfigFile)
	if err != nil {
		return nil, fmt.Errorf("HTTP client file %s: %w", o.HTTPConfigFile, err)
	}
	client.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	return &Client{server: server, base: base, http: client, answerLimit: cmp.Or(o.AnswerLimit, MaxAnswerBytes)}, nil
}

// URL is the server's address without credentials or parameters, fit to print.
func (c *Client) URL() string {
	return (&url.URL{Scheme: c.base.Scheme, Host: c.base.Host, Path: c.base.Path}).String()
}

func (c *Client) String() string { return c.server + " at " + c.URL() }

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Get decodes the whole JSON answer at a path such as "/api/v2/alerts".
func Get[T any](ctx context.Context, c *Client, path string, params url.Values) (T, error) {
	var answer T
	body, err := c.read(ctx, path, params)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return answer, c.undecodable(path, body, err)
	}
	return answer, nil
}

func (c *Client) read(ctx context.Context, path string, params url.Values) ([]byte, error) {
	request, err := c.request(ctx, path, params)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.unreachable(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(c.answerLimit)+1))
	switch {
	case err != nil:
		return nil, c.unreachable(err)
	case len(body) > c.answerLimit:
		return nil, fmt.Errorf("%s: the answer to %s is %w: the limit is %d MiB", c, path, ErrTooLarge, c.answerLimit>>20)
	case response.StatusCode != http.StatusOK:
		return nil, c.refusal(path, response.StatusCode, body)
	}
	return body, nil
}

// request is a GET, unless the parameters are too long for one. Prometheus takes those as a form.
func (c *Client) request(ctx context.Context, path string, params url.Values) (*http.Request, error) {
	target, form := *c.base, params.Encode()
	target.Path += path
	if len(form) <= maxQueryString {
		target.RawQuery = strings.Trim(target.RawQuery+"&"+form, "&")
		return http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), strings.NewReader(form))
	if err == nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return request, err
}

// NewHTTPClient follows an HTTP client file, which may be "". Its errors quote no value from it.
func NewHTTPClient(file string) (*http.Client, error) {
	settings := config.DefaultHTTPClientConfig
	settings.ProxyFromEnvironment = true
	if file != "" {
		loaded, _, err := config.LoadHTTPConfigFile(file)
		if err != nil {
			return nil, withoutValues(err)
		}
		settings = *loaded
	}
	dialer := net.Dialer{Timeout: dialTimeout}
	return config.NewClientFromConfig(settings, "rollcall", config.WithUserAgent("rollcall"), config.WithDialContextFunc(dialer.DialContext))
}

// parseURL takes an address as it is typed, or copied from a browser. Its
// errors do not quote the address, which may hold a password.
func parseURL(address string) (*url.URL, error) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	switch {
	case err != nil, u.Host == "", strings.Contains(u.Path+u.Fragment, "@"):
		return nil, errors.New("is not like http://HOST:PORT/PREFIX (in a password, write / # ? and % as %2F %23 %3F and %25)")
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("must begin with http:// or https://")
	}
	u.Path, u.RawPath, u.Fragment = strings.TrimRight(u.Path, "/"), "", ""
	for _, page := range []string{"/graph", "/query", "/alerts", "/targets", "/rules", "/api/v1", "/api/v2"} {
		if prefix, found := strings.CutSuffix(u.Path, page); found {
			u.Path, u.RawQuery = prefix, ""
		}
	}
	return u, nil
}
