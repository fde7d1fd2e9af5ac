// Package wire frames Kafka requests and answers on one connection, agrees on
// versions with the broker, and refuses answers that pass its size limits.
package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// clientID is how rollcall appears in a broker's request log and quotas.
const clientID = "rollcall"

const (
	// probeBytes lets an answer to ApiVersions be read in one system call.
	probeBytes = kib
	// keptBytes is the longest answer that a connection keeps space for.
	keptBytes = 4 * kib
)

// spaces are for longer answers. Connections share them, since nearly all are idle.
var spaces = sync.Pool{New: func() any { return new([windowBytes]byte) }}

// A Conn carries one request at a time, and is not safe for concurrent use.
// After any error but ErrUnsupported it must be closed. A broker says nothing
// unasked, so the net.Conn may be handed on between requests.
type Conn struct {
	conn        net.Conn
	writer      io.Writer
	reader      *bufio.Reader
	formatter   *kmsg.RequestFormatter
	versions    Versions
	correlation int32

	// These are kept for their space.
	request []byte
	space   []byte
	length  [4]byte
	body    io.LimitedReader
	window  Window
	offer   kmsg.ApiVersionsResponse
}

// NewConn wraps a connection. It does no I/O.
func NewConn(conn net.Conn) *Conn {
	socket := direct(conn)
	return &Conn{conn: conn, writer: socket, reader: bufio.NewReaderSize(socket, probeBytes), formatter: kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))}
}

// Close closes the connection.
func (c *Conn) Close() error { return c.conn.Close() }

// Versions is the outcome of the latest Negotiate, and nil before the first.
func (c *Conn) Versions() Versions { return c.versions }

// Negotiate asks for ApiVersions. Later requests go by the answer, which is valid until the next.
func (c *Conn) Negotiate(ctx context.Context) (*kmsg.ApiVersionsResponse, error) {
	ours, _ := apiOf(kmsg.ApiVersions)
	req := &kmsg.ApiVersionsRequest{Version: ours.newest, ClientSoftwareName: clientID, ClientSoftwareVersion: "1"}
	resp := &c.offer
	read := func(w *Window) {
		*resp = kmsg.ApiVersionsResponse{
			Version: req.Version, ApiKeys: resp.ApiKeys[:0], SupportedFeatures: resp.SupportedFeatures[:0], FinalizedFeatures: resp.FinalizedFeatures[:0],
		}
		switch body := w.Take(w.Left()); {
		case len(body) >= 2 && binary.BigEndian.Uint16(body) == CodeUnsupportedVersion:
			resp.ErrorCode = CodeUnsupportedVersion // the rest is in another version
		case w.Err() == nil:
			w.err = decode(resp, body)
			resp.UnknownTags = kmsg.Tags{} // they point into the window
		}
	}
	err := c.stream(ctx, req, read)
	if err == nil && resp.ErrorCode == CodeUnsupportedVersion {
		req.Version = ours.oldest
		err = c.stream(ctx, req, read)
	}
	if err != nil {
		return nil, err
	}
	if resp.ErrorCode != 0 || len(resp.ApiKeys) == 0 {
		return nil, fmt.Errorf("%w: ApiVersions gave error code %d and %d APIs", ErrProtocol, resp.ErrorCode, len(resp.ApiKeys))
	}
	c.versions = resp.ApiKeys
	return resp, nil
}

// Do sends req at the newest version that both sides speak, which it sets in
// req, and returns the answer. It negotiates first if that is yet to be done.
func (c *Conn) Do(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	if err := c.Agree(ctx, req); err != nil {
		return nil, err
	}
	var body []byte // the answer may point into it, so it is not the window's
	err := c.exchange(ctx, req, func(r *io.LimitedReader) error {
		body = make([]byte, r.N)
		_, err := io.ReadFull(r, body)
		return err
	})
	if err != nil {
		return nil, err
	}
	resp := req.ResponseKind()
	if err := decode(resp, body); err != nil {
		return nil, fmt.Errorf("%s: %w", kmsg.NameForKey(req.Key()), err)
	}
	return resp, nil
}

// Stream is Do for an answer that is too long to hold, or too frequent to
// allocate for. It hands read the body, which ends where the frame does.
// None of its bytes may be kept.
func (c *Conn) Stream(ctx context.Context, req kmsg.Request, read func(*Window)) error {
	if err := c.Agree(ctx, req); err != nil {
		return err
	}
	return c.stream(ctx, req, read)
}

func (c *Conn) stream(ctx context.Context, req kmsg.Request, read func(*Window)) error {
	return c.exchange(ctx, req, func(body *io.LimitedReader) error {
		if body.N <= keptBytes {
			c.space = slices.Grow(c.space, int(body.N))
			c.window.open(body, req, c.space)
		} else {
			space := spaces.Get().(*[windowBytes]byte)
			defer spaces.Put(space)
			c.window.open(body, req, space[:])
		}
		read(&c.window)
		c.window.buf = nil
		return c.window.err
	})
}

// Agree sets the version of req, negotiating first if that is yet to be done.
func (c *Conn) Agree(ctx context.Context, req kmsg.Request) error {
	if c.versions == nil {
		if _, err := c.Negotiate(ctx); err != nil {
			return err
		}
	}
	version, ok := c.versions.Agree(kmsg.Key(req.Key()))
	if !ok {
		return fmt.Errorf("%s: %w", kmsg.NameForKey(req.Key()), ErrUnsupported)
	}
	req.SetVersion(version)
	return nil
}

func decode(resp kmsg.Response, body []byte) error {
	if err := resp.ReadFrom(body); err != nil {
		return fmt.Errorf("%w: %w", ErrProtocol, err)
	}
	return nil
}

// exchange is one round trip, which ends when ctx does.
func (c *Conn) exchange(ctx context.Context, req kmsg.Request, read func(*io.LimitedReader) error) error {
	stop := context.AfterFunc(ctx, func() { _ = c.conn.SetDeadline(time.Unix(1, 0)) })
	err := c.roundTrip(req, read)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", kmsg.NameForKey(req.Key()), err)
	}
	return nil
}

func (c *Conn) roundTrip(req kmsg.Request, read func(*io.LimitedReader) error) error {
	c.correlation++
	c.request = c.formatter.AppendRequest(c.request[:0], req, c.correlation)
	if _, err := c.writer.Write(c.request); err != nil {
		return err
	}
	if err := c.readLength(maxAnswerBytes(req)); err != nil {
		return err
	}
	err := c.readHeader(req)
	if err == nil {
		err = read(&c.body)
	}
	if err == nil && c.body.N > 0 {
		_, err = io.CopyN(io.Discard, &c.body, c.body.N)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		if c.body.N > 0 {
			return fmt.Errorf("the connection closed %d bytes before the end of the answer: %w", c.body.N, io.ErrUnexpectedEOF)
		}
		return fmt.Errorf("%w: it ends too soon", ErrProtocol)
	}
	return err
}

func (c *Conn) readLength(maxBytes int) error {
	if _, err := io.ReadFull(c.reader, c.length[:]); err != nil {
		return err
	}
	length := int64(int32(binary.BigEndian.Uint32(c.length[:])))
	if length >= 0 && length <= int64(maxBytes) {
		c.body = io.LimitedReader{R: c.reader, N: length}
		return nil
	}
	if err := foreignProtocol(c.length[:]); err != nil {
		return err
	}
	if length < 0 {
		return fmt.Errorf("%w: its length is negative", ErrProtocol)
	}
	return fmt.Errorf("%w: it claims %d bytes, and the limit is %d", ErrTooLarge, length, maxBytes)
}

func (c *Conn) readHeader(req kmsg.Request) error {
	if _, err := io.ReadFull(&c.body, c.length[:]); err != nil {
		return err
	}
	if got := int32(binary.BigEndian.Uint32(c.length[:])); got != c.correlation {
		return fmt.Errorf("%w: it has correlation id %d, and the request had %d", ErrProtocol, got, c.correlation)
	}
	// ApiVersions keeps the old header, so that any client can read its error.
	if !req.IsFlexible() || req.Key() == kmsg.ApiVersions.Int16() {
		return nil
	}
	return skipTags(&c.body)
}

func skipTags(r io.Reader) error {
	count, err := readUvarint(r)
	for ; count > 0 && err == nil; count-- {
		var size int64
		if _, err = readUvarint(r); err == nil {
			size, err = readUvarint(r)
		}
		if err == nil {
			_, err = io.CopyN(io.Discard, r, size)
		}
	}
	return err
}

// readUvarint reads no further than the number's end, and tells one that is too long from a failed read.
func readUvarint(r io.Reader) (int64, error) {
	var b [binary.MaxVarintLen32]byte
	for i := range b {
		if _, err := io.ReadFull(r, b[i:i+1]); err != nil {
			return 0, err
		}
		n, size := binary.Uvarint(b[:i+1])
		if n > MaxMetadataBytes {
			break
		}
		if size > 0 {
			return int64(n), nil
		}
	}
	return 0, fmt.Errorf("%w: a header field is longer than its frame", ErrProtocol)
}
