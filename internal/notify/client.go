package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	connectTimeout = 5 * time.Second
	maxRedirects   = 3
	maxAnswerBytes = 4 << 10
	// maxRetryAfter keeps one wild header from silencing a receiver.
	maxRetryAfter = 5 * time.Minute
)

// A client makes one try at a request. Its errors hold no part of the URL, nor any key.
type client struct {
	http      *http.Client
	userAgent string
}

func newClient(version string) *client {
	return &client{userAgent: "rollcall/" + version, http: &http.Client{
		CheckRedirect: followIfUnchanged,
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: connectTimeout,
			// Requests are rare, and a page must not wait on a connection that a firewall has forgotten.
			DisableKeepAlives: true,
		},
	}}
}

// followIfUnchanged follows 307 and 308 within one host. After the others, net/http
// would GET some login page, and take its 200 for a delivery.
func followIfUnchanged(next *http.Request, via []*http.Request) error {
	first, status := via[0].URL, next.Response.StatusCode
	keepsBody := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
	if !keepsBody || len(via) > maxRedirects || next.URL.Hostname() != first.Hostname() || first.Scheme == "https" && next.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	return nil
}

// A request is a GET if it has no body.
type request struct {
	url  string
	body []byte
	// key is a secret that the body holds.
	key string
}

func post[Body pagerDutyEvent | slackMessage | webhookMessage](url string, body Body) request {
	encoded, _ := json.Marshal(body) // strings, and times that came from a clock or from JSON
	return request{url: url, body: encoded}
}

// A statusError is any answer but 2xx.
type statusError struct {
	status     int
	detail     string
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("it answered %d %s", e.status, http.StatusText(e.status)))
	if e.detail != "" {
		text += ": " + e.detail
	}
	return text
}

// isRefusal reports an answer that time alone will not change.
func isRefusal(err error) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && e.status < http.StatusInternalServerError && e.status != http.StatusRequestTimeout && e.status != http.StatusTooManyRequests
}

func retryAfter(err error) time.Duration {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.retryAfter
	}
	return 0
}

func (c *client) do(ctx context.Context, r request) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url, bytes.NewReader(r.body))
	if err != nil {
		return errors.New("its URL is not valid")
	}
	req.Header.Set("User-Agent", c.userAgent)
	if r.body != nil {
		req.Method = http.MethodPost
		req.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(req)
	if err != nil {
		return errors.New(explainTransport(err))
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // the status says enough without it
	return &statusError{response.StatusCode, explainAnswer(answer, req.URL, r.key), parseRetryAfter(response.Header)}
}

// explainTransport passes on none of net/http's text, which quotes the URL, the host and whatever a peer echoed.
func explainTransport(err error) string {
	through := ""
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "proxyconnect" {
		through = " (at the proxy)"
	}
	return transportFault(err) + through
}

func transportFault(err error) string {
	errno, isErrno := errors.AsType[syscall.Errno](err)
	netErr, isNet := errors.AsType[net.Error](err)
	switch {
	case is[*net.DNSError](err):
		return "its host name does not resolve"
	case isNet && netErr.Timeout():
		return "it did not answer in time"
	case isErrno:
		return errno.Error()
	case is[x509.UnknownAuthorityError](err):
		return "its certificate is from an unknown authority: name that CA in SSL_CERT_FILE"
	case is[x509.HostnameError](err):
		return "its certificate is for another host name"
	case is[*tls.CertificateVerificationError](err):
		return "its certificate has expired, or is not valid"
	case errors.Is(err, http.ErrSchemeMismatch), is[tls.RecordHeaderError](err):
		return "it does not speak TLS, and the URL begins with https://"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "it closed the connection without an answer"
	}
	return "the connection failed, or gave no HTTP answer"
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

var (
	// plainWords fits Slack's codes and PagerDuty's sentences, and no markup, path or encoded text.
	plainWords = regexp.MustCompile(`^[A-Za-z][\w ',.;()-]{0,199}$`)
	word       = regexp.MustCompile(`[A-Za-z0-9]{4,}`)
)

// explainAnswer returns the cause that a receiver gave, unless it has a word in common with a secret.
func explainAnswer(answer []byte, u *url.URL, key string) string {
	var listed struct{ Errors []string }
	_ = json.Unmarshal(answer, &listed) // most are not JSON
	detail := cmp.Or(strings.Join(listed.Errors, "; "), strings.TrimSpace(string(answer)))
	if !plainWords.MatchString(detail) {
		return ""
	}
	password, _ := u.User.Password()
	query, _ := url.QueryUnescape(u.RawQuery)
	for _, part := range word.FindAllString(strings.Join([]string{u.String(), u.Path, query, password, key}, " "), -1) {
		if strings.Contains(strings.ToLower(detail), strings.ToLower(part)) {
			return ""
		}
	}
	return detail
}

func parseRetryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	at, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date")) // its clock need not agree with ours
	if err != nil {
		now = time.Now()
	}
	return min(max(at.Sub(now), 0), maxRetryAfter)
}
