// Package control is the commands that call running daemons: maintenance, suppress and status --daemon.
package control

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	api "rollcall/internal/control"
	"rollcall/internal/wiring/promapi"
)

const (
	// A daemon answers a read from memory. A change waits for its disk and for a round, for seven seconds at most.
	readTimeout   = 5 * time.Second
	changeTimeout = 12 * time.Second
	maxDaemons    = 100
	maxAnswer     = 32 << 20
)

// Options say whom to call, and how.
type Options struct {
	// Daemons are URLs. Each may be several, separated by commas or spaces.
	Daemons []string
	// Cluster is its name at a daemon that watches many.
	Cluster string
	// Token is needed only for changes.
	Token          string
	HTTPConfigFile string
}

// A Client calls all the instances that watch one cluster, at once.
type Client struct {
	options Options
	daemons []address
	http    *http.Client
}

// New does not connect.
func New(o Options) (*Client, error) {
	c := &Client{options: o}
	for i, text := range strings.FieldsFunc(strings.Join(o.Daemons, ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		a, err := parseAddress(text, o.Cluster)
		switch {
		case err != nil:
			return nil, fmt.Errorf("the URL of daemon %d %w", i+1, err)
		case i >= maxDaemons:
			return nil, fmt.Errorf("name at most %d daemons", maxDaemons)
		case !slices.ContainsFunc(c.daemons, func(other address) bool { return other.String() == a.String() }):
			c.daemons = append(c.daemons, a)
		}
	}
	if len(c.daemons) == 0 {
		return nil, errors.New("name every instance that watches the cluster, with --daemon URL or ROLLCALL_DAEMONS")
	}
	var err error
	if c.http, err = promapi.NewHTTPClient(o.HTTPConfigFile); err != nil {
		return nil, fmt.Errorf("HTTP client file %s: %w", o.HTTPConfigFile, err)
	}
	// A redirect would take the token elsewhere, or turn a POST into a GET.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// A call is one request, for any daemon.
type call struct {
	method, path string
	query        url.Values
	body         *api.Request
}

// A reply is one daemon's answer, or why there is none.
type reply[T any] struct {
	daemon address
	value  T
	body   json.RawMessage
	// date is the daemon's time of day, to the second. It may be zero.
	date time.Time
	err  error
}

// each asks all at once, so that one that hangs delays no other.
func each[In, Out any](inputs []In, ask func(In) Out) []Out {
	outputs := make([]Out, len(inputs))
	var asking sync.WaitGroup
	for i, input := range inputs {
		asking.Go(func() { outputs[i] = ask(input) })
	}
	asking.Wait()
	return outputs
}

var (
	errNotRollcall = errors.New("its answer is not rollcall's: check the URL and its path prefix")
	errNotFound    = errors.New("it has no such route: check the URL and its path prefix, and that the daemon is as new as this command")
)

// ask calls one of a cluster's routes, all of whose answers name the cluster.
func ask[T any](ctx context.Context, c *Client, daemon address, call call) reply[T] {
	r := fetch[T](ctx, c, daemon, call)
	var named struct {
		Name string `json:"kafka_cluster"`
	}
	if errors.Is(r.err, errNotFound) {
		r.err = c.explainNotFound(ctx, daemon)
	} else if r.err == nil && (json.Unmarshal(r.body, &named) != nil || named.Name == "") {
		r.err = errNotRollcall
	}
	return r
}

func fetch[T any](ctx context.Context, c *Client, daemon address, call call) reply[T] {
	r, timeout := reply[T]{daemon: daemon}, changeTimeout
	if call.method == http.MethodGet {
		timeout = readTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := c.send(ctx, daemon, call)
	if err == nil {
		defer response.Body.Close()
		r.date, _ = http.ParseTime(response.Header.Get("Date"))
		r.body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded) && call.method != http.MethodGet:
		r.err = fmt.Errorf("no answer within %v, so it may or may not have taken the command", timeout)
	case errors.Is(err, context.DeadlineExceeded):
		r.err = fmt.Errorf("no answer within %v", timeout)
	case err != nil:
		r.err = unreachable(err)
	case len(r.body) == maxAnswer:
		r.err = fmt.Errorf("its answer passes the limit of %d MiB", maxAnswer>>20)
	case response.StatusCode != http.StatusOK:
		r.err = refusal(response, r.body)
	case json.Unmarshal(r.body, &r.value) != nil:
		r.err = errNotRollcall
	}
	return r
}

func (c *Client) send(ctx context.Context, daemon address, call call) (*http.Response, error) {
	var body []byte
	if call.body != nil {
		body, _ = json.Marshal(call.body) // it has been validated
	}
	request, err := http.NewRequestWithContext(ctx, call.method, daemon.String()+call.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery, request.URL.User = call.query.Encode(), daemon.root.User
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	switch {
	case call.method == http.MethodGet:
	case daemon.root.User != nil || c.options.HTTPConfigFile != "":
		request.Header.Set(api.TokenHeader, c.options.Token) // Authorization is left for the password
	default:
		request.Header.Set("Authorization", "Bearer "+c.options.Token)
	}
	return c.http.Do(request)
}

func unreachable(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the wrapper quotes the user's name
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("cannot trust it: %w; set tls_config in an HTTP client file (--http-config)", err)
	}
	return fmt.Errorf("cannot reach it: %w", err)
}

// refusal quotes only rollcall's own errors. What a proxy says may repeat the credentials.
func refusal(response *http.Response, body []byte) error {
	var own api.RefusalError
	switch status := response.StatusCode; {
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return errNotFound
	case json.Unmarshal(body, &own) == nil && own.Message != "":
		return fmt.Errorf("it refused: %.1000s", own.Message)
	case status == http.StatusUnauthorized:
		return errors.New("it wants a user and password, or refuses these: give them in the URL, or in an HTTP client file (--http-config)")
	case bytes.Contains(body, []byte("HTTP request to an HTTPS server")):
		return errors.New("it serves HTTPS: begin its URL with https://")
	case status/100 == 3:
		return errors.New("it redirects, and no command follows that: give the daemon's own URL")
	}
	return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}
