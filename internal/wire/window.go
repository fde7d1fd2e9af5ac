package wire

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// windowBytes is small enough to stay in the processor's cache, and large
	// enough that system calls cost little.
	windowBytes = 256 * kib

	// MaxTopicBytes is the most that a Window holds of Metadata, whose reader marks each topic.
	MaxTopicBytes = 32 * mib
	// maxElementBytes is the most that it holds of an answer that every broker is asked for at once.
	maxElementBytes = windowBytes
	// MaxNameBytes is for a topic, host, rack or cluster id.
	MaxNameBytes = 1_000
)

// A Window decodes Kafka's primitive types from a stream, holding only the
// bytes since the last mark. The first error sticks, and later reads give zeros.
type Window struct {
	body     *io.LimitedReader
	version  int16
	flexible bool // lengths are varints, and structures end in tagged fields
	maxHeld  int
	buf      []byte
	marked   int
	next     int
	err      error
}

// NewWindow reads the body of an answer to req.
func NewWindow(body *io.LimitedReader, req kmsg.Request) *Window {
	w := new(Window)
	w.open(body, req, make([]byte, min(body.N, windowBytes)))
	return w
}

func (w *Window) open(body *io.LimitedReader, req kmsg.Request, space []byte) {
	*w = Window{body: body, version: req.GetVersion(), flexible: req.IsFlexible(), maxHeld: maxElementBytes, buf: space[:0]}
	if key := kmsg.Key(req.Key()); key == kmsg.Metadata || key == kmsg.DescribeConfigs {
		w.maxHeld = MaxTopicBytes
	}
}

// Version is that of the answer.
func (w *Window) Version() int16 { return w.version }

// Err is the first error.
func (w *Window) Err() error { return w.err }

// Fail ends reading with err, unless it has already ended.
func (w *Window) Fail(err error) {
	if w.err == nil {
		w.err, w.next = err, len(w.buf)
	}
}

// Invalid fails with ErrProtocol.
func (w *Window) Invalid(format string, args ...any) {
	w.Fail(fmt.Errorf("%w: %s", ErrProtocol, fmt.Sprintf(format, args...)))
}

func (w *Window) exceeds(limit int, what string) {
	w.Fail(fmt.Errorf("%w: the limit is %d %s", ErrTooLarge, limit, what))
}

// Mark lets go of everything read so far.
func (w *Window) Mark() { w.marked = w.next }

// SinceMark is what has been read since the last Mark.
func (w *Window) SinceMark() []byte { return w.buf[w.marked:w.next] }

// Unread steps back over n bytes of those.
func (w *Window) Unread(n int) { w.next -= n }

// Peek is the bytes that can be taken without waiting.
func (w *Window) Peek() []byte { return w.buf[w.next:] }

// Left is the number of bytes to the end of the frame.
func (w *Window) Left() int { return len(w.buf) - w.next + int(w.body.N) }

// has reports whether n more bytes are in buf, reading them if need be.
func (w *Window) has(n int) bool { return len(w.buf)-w.next >= n || w.fill(n) }

func (w *Window) fill(n int) bool {
	kept := w.buf[w.marked:]
	need := w.next - w.marked + n
	switch {
	case n > w.Left():
		w.Invalid("it ends too soon")
	case need > w.maxHeld:
		w.exceeds(w.maxHeld, "bytes for one topic or group")
	}
	if w.err != nil {
		return false
	}
	if need > cap(w.buf) {
		w.buf = make([]byte, 0, min(max(need, 2*cap(w.buf)), w.maxHeld))
	}
	w.buf = append(w.buf[:0], kept...)
	w.marked, w.next = 0, w.next-w.marked
	got, err := io.ReadAtLeast(w.body, w.buf[len(kept):cap(w.buf)], need-len(kept))
	w.buf = w.buf[:len(kept)+got]
	if err != nil {
		w.Fail(err)
	}
	return err == nil
}

// Take returns the next n bytes, which are valid until the next read.
func (w *Window) Take(n int) []byte {
	if !w.has(n) {
		return nil
	}
	w.next += n
	return w.buf[w.next-n : w.next]
}

// Int16 reads a number of two bytes.
func (w *Window) Int16() int16 {
	if !w.has(2) {
		return 0
	}
	w.next += 2
	return int16(binary.BigEndian.Uint16(w.buf[w.next-2:]))
}

// Int32 reads a number of four bytes.
func (w *Window) Int32() int32 {
	if !w.has(4) {
		return 0
	}
	w.next += 4
	return int32(binary.BigEndian.Uint32(w.buf[w.next-4:]))
}

// Int64 reads a number of eight bytes.
func (w *Window) Int64() int64 { return int64(w.Int32())<<32 | int64(uint32(w.Int32())) }

func (w *Window) uvarint() int {
	if w.next < len(w.buf) && w.buf[w.next] < 0x80 {
		w.next++
		return int(w.buf[w.next-1])
	}
	n := 0
	for shift := 0; shift < 35 && w.has(1); shift += 7 {
		b := w.buf[w.next]
		w.next++
		if n |= int(b&0x7f) << shift; b < 0x80 && (shift < 28 || b <= 0x0f) && n >= 0 {
			return n
		}
	}
	w.Invalid("a varint is too long")
	return 0
}

// Count reads the length of an array. It refuses null, which no array that we read may be.
func (w *Window) Count(limit int, what string) int {
	var n int
	if w.flexible {
		n = w.uvarint() - 1
	} else {
		n = int(w.Int32())
	}
	switch {
	case n < 0:
		w.Invalid("the number of %s is negative", what)
	case n > limit:
		w.exceeds(limit, what)
	default:
		return n
	}
	return 0
}

// Text reads a string, which is valid until the next read. Null is empty.
func (w *Window) Text() []byte { return w.Take(w.textLength()) }

// Bytes is Text for a field of bytes, whose length has four of them in the older versions.
func (w *Window) Bytes() []byte {
	if w.flexible {
		return w.Text()
	}
	return w.Take(max(int(w.Int32()), 0))
}

// Name is Text for a string of at most MaxNameBytes.
func (w *Window) Name() []byte {
	n := w.textLength()
	if n > MaxNameBytes {
		w.exceeds(MaxNameBytes, "bytes for a name")
	}
	return w.Take(n)
}

func (w *Window) textLength() int {
	if w.flexible {
		return max(w.uvarint()-1, 0)
	}
	return max(int(w.Int16()), 0)
}

// SkipTags moves past the tagged fields that end a structure, in the versions that have them.
func (w *Window) SkipTags() {
	if !w.flexible {
		return
	}
	for n := w.uvarint(); n > 0 && w.err == nil; n-- {
		w.uvarint()
		w.Take(w.uvarint())
	}
}
