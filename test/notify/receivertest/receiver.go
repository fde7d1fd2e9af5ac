// Package receivertest has mocks of the receivers, built from what their makers document.
// Each refuses what the real one would, and can be slow, fail, or be gone.
package receivertest

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"rollcall/internal/testkit/testtool"
)

// A Fault is what a receiver does in place of its work. The zero value is none.
type Fault struct {
	// Delay comes before the request is looked at. One that is given up meanwhile is lost.
	Delay      time.Duration
	Status     int
	RetryAfter string
	Body       string
	// Dead refuses connections.
	Dead bool
	// Only, if given, picks the bodies that meet the fault.
	Only func(body string) bool
}

// A Call is one request that reached a receiver.
type Call struct {
	At           time.Time
	Method, Path string
	Header       http.Header
	Body         string
	Status       int
}

// A Receiver is an http.RoundTripper, for tests on a fake clock, and can Listen too.
type Receiver struct {
	// URL is set by Listen.
	URL string
	// serve is called with mu held.
	serve func(Call) (status int, answer string)

	mu     sync.Mutex
	fault  Fault
	calls  []Call
	addr   string
	server *http.Server
}

// Any accepts whatever it is sent, as a webhook or a heartbeat does.
func Any() *Receiver { return &Receiver{serve: func(Call) (int, string) { return http.StatusOK, "" }} }

// Listen serves on a loopback port until the test ends.
func (r *Receiver) Listen(t testing.TB) {
	r.addr = testtool.Addr(t)
	r.URL = "http://" + r.addr
	r.Set(t, Fault{})
	t.Cleanup(func() { r.Set(t, Fault{Dead: true}) })
}

// Set replaces the fault.
func (r *Receiver) Set(t testing.TB, f Fault) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	switch r.fault = f; {
	case r.addr == "":
	case f.Dead && r.server != nil:
		testtool.Must(t, r.server.Close())
		r.server = nil
	case !f.Dead && r.server == nil:
		// A child that another test has forked holds a copy of any earlier listener until it execs.
		var listener net.Listener
		testtool.Await(t, time.Minute, "the port", func() (err error) { listener, err = net.Listen("tcp", r.addr); return err })
		server := &http.Server{Handler: r}
		r.server = server
		go func() { _ = server.Serve(listener) }()
	}
}

// RoundTrip implements http.RoundTripper.
func (r *Receiver) RoundTrip(req *http.Request) (*http.Response, error) {
	if r.present().Dead {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}
	}
	recorder := httptest.NewRecorder()
	r.ServeHTTP(recorder, req)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

func (r *Receiver) present() Fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fault
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body) // a torn one is refused as any other bad body is
	call := Call{At: time.Now(), Method: req.Method, Path: req.URL.Path, Header: req.Header, Body: string(body)}
	fault := r.present()
	if fault.Only != nil && !fault.Only(call.Body) {
		fault = Fault{}
	}
	select {
	case <-time.After(fault.Delay):
	case <-req.Context().Done():
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	answer := fault.Body
	if call.Status = fault.Status; req.Context().Err() != nil {
		call.Status = http.StatusRequestTimeout
	} else if call.Status == 0 {
		call.Status, answer = r.serve(call)
	}
	r.calls = append(r.calls, call)
	if fault.RetryAfter != "" {
		w.Header().Set("Retry-After", fault.RetryAfter)
	}
	w.WriteHeader(call.Status)
	_, _ = io.WriteString(w, answer)
}

// Calls gives every request so far, in the order of their answers.
func (r *Receiver) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// Accepted gives those that got a 2xx.
func (r *Receiver) Accepted() []Call {
	return slices.DeleteFunc(r.Calls(), func(c Call) bool { return c.Status/100 != 2 })
}
