package metadata

import (
	"encoding/binary"
	"fmt"
	"io"

	"rollcall/internal/wire"
)

// windowBytes is small enough to stay in the processor's cache, and large
// enough that system calls cost little.
const windowBytes = 256 << 10

// A window decodes Kafka's primitive types from a stream, holding only the
// bytes since the last mark. The first error sticks, and later reads give zeros.
type window struct {
	body     *io.LimitedReader
	flexible bool // lengths are varints, and structures end in tagged fields
	buf      []byte
	marked   int
	next     int
	err      error
}

func newWindow(body *io.LimitedReader, flexible bool) window {
	return window{body: body, flexible: flexible, buf: make([]byte, 0, min(body.N, windowBytes))}
}

func (w *window) fail(err error) {
	if w.err == nil {
		w.err, w.next = err, len(w.buf)
	}
}

func (w *window) invalid(format string, args ...any) {
	w.fail(fmt.Errorf("%w: %s", wire.ErrProtocol, fmt.Sprintf(format, args...)))
}

func (w *window) exceeds(limit int, what string) {
	w.fail(fmt.Errorf("%w: the limit is %d %s", wire.ErrTooLarge, limit, what))
}

// mark lets go of everything read so far.
func (w *window) mark() { w.marked = w.next }

func (w *window) sinceMark() []byte { return w.buf[w.marked:w.next] }

// left is the number of bytes to the end of the frame.
func (w *window) left() int { return len(w.buf) - w.next + int(w.body.N) }

// has reports whether n more bytes are in buf, reading them if need be.
func (w *window) has(n int) bool { return len(w.buf)-w.next >= n || w.fill(n) }

func (w *window) fill(n int) bool {
	kept := w.buf[w.marked:]
	need := w.next - w.marked + n
	switch {
	case n > w.left():
		w.invalid("it ends too soon")
	case need > MaxTopicBytes:
		w.exceeds(MaxTopicBytes, "bytes for one topic")
	}
	if w.err != nil {
		return false
	}
	if need > cap(w.buf) {
		w.buf = make([]byte, 0, min(max(need, 2*cap(w.buf)), MaxTopicBytes))
	}
	w.buf = append(w.buf[:0], kept...)
	w.marked, w.next = 0, w.next-w.marked
	got, err := io.ReadAtLeast(w.body, w.buf[len(kept):cap(w.buf)], need-len(kept))
	w.buf = w.buf[:len(kept)+got]
	if err != nil {
		w.fail(err)
	}
	return err == nil
}

// take returns the next n bytes, which are valid until the next read.
func (w *window) take(n int) []byte {
	if !w.has(n) {
		return nil
	}
	w.next += n
	return w.buf[w.next-n : w.next]
}

func (w *window) int16() int16 {
	if !w.has(2) {
		return 0
	}
	w.next += 2
	return int16(binary.BigEndian.Uint16(w.buf[w.next-2:]))
}

func (w *window) int32() int32 {
	if !w.has(4) {
		return 0
	}
	w.next += 4
	return int32(binary.BigEndian.Uint32(w.buf[w.next-4:]))
}

func (w *window) uvarint() int {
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
	w.invalid("a varint is too long")
	return 0
}

// count reads the length of an array. No array in Metadata may be null.
func (w *window) count(limit int, what string) int {
	var n int
	if w.flexible {
		n = w.uvarint() - 1
	} else {
		n = int(w.int32())
	}
	switch {
	case n < 0:
		w.invalid("the number of %s is negative", what)
	case n > limit:
		w.exceeds(limit, what)
	default:
		return n
	}
	return 0
}

// text reads a string, which is valid until the next read. Null is empty.
func (w *window) text() []byte {
	var n int
	if w.flexible {
		n = w.uvarint() - 1
	} else {
		n = int(w.int16())
	}
	if n > MaxNameBytes {
		w.exceeds(MaxNameBytes, "bytes for a name")
	}
	return w.take(max(n, 0))
}

func (w *window) skipTags() {
	if !w.flexible {
		return
	}
	for n := w.uvarint(); n > 0 && w.err == nil; n-- {
		w.uvarint()
		w.take(w.uvarint())
	}
}
