// Package skim reads the few fields that rollcall needs of its frequent
// answers. They name thousands of topics, for each of which kmsg would allocate.
//
// What a reader yields is valid until the next is yielded, and counts only if
// the window has not failed by the end.
package skim

import (
	"iter"
	"math"
	"slices"

	"rollcall/internal/wire"
)

// elements runs read for each element of an array, and skips its tags. It stops when read returns false.
func elements(w *wire.Window, what string, read func() bool) bool {
	for n := w.Count(math.MaxInt32, what); n > 0 && w.Err() == nil; n-- {
		if w.Mark(); !read() {
			return false
		}
		w.SkipTags()
	}
	return w.Err() == nil
}

// An Offset is what ListOffsets or OffsetForLeaderEpoch says of one partition.
type Offset struct {
	Topic     []byte
	Partition int32
	Code      int16
	Offset    int64
}

// Offsets reads an answer to ListOffsets, of version 1 to 7.
func Offsets(w *wire.Window) iter.Seq[*Offset] {
	const sinceLeaderEpoch = 4
	return offsets(w, func(o *Offset) {
		o.Partition, o.Code = w.Int32(), w.Int16()
		w.Int64() // timestamp
		if o.Offset = w.Int64(); w.Version() >= sinceLeaderEpoch {
			w.Int32()
		}
	})
}

// EpochEnds reads an answer to OffsetForLeaderEpoch, of version 2 to 4.
func EpochEnds(w *wire.Window) iter.Seq[*Offset] {
	return offsets(w, func(o *Offset) {
		o.Code, o.Partition = w.Int16(), w.Int32()
		w.Int32() // leader epoch
		o.Offset = w.Int64()
	})
}

func offsets(w *wire.Window, readPartition func(*Offset)) iter.Seq[*Offset] {
	const sinceThrottle = 2
	return func(yield func(*Offset) bool) {
		if w.Version() >= sinceThrottle {
			w.Int32()
		}
		var o Offset
		partition := func() bool {
			readPartition(&o)
			return yield(&o)
		}
		topic := func() bool {
			o.Topic = append(o.Topic[:0], w.Name()...)
			return elements(w, "partitions", partition)
		}
		if elements(w, "topics", topic) {
			w.SkipTags()
		}
	}
}

// A Resource is what DescribeConfigs says of one topic.
type Resource struct {
	Name []byte
	Code int16
	// Values has an element for each key. It is empty for one that is absent or null.
	Values [][]byte
}

// Resources reads an answer to DescribeConfigs, of version 1 to 4, for the values of some keys.
func Resources(w *wire.Window, keys []string) iter.Seq[*Resource] {
	return func(yield func(*Resource) bool) {
		w.Int32() // throttle time
		r := Resource{Values: make([][]byte, len(keys))}
		config := func() bool { return r.readConfig(w, keys) }
		resource := func() bool {
			r.Code = w.Int16()
			w.Text()  // error message
			w.Take(1) // resource type
			r.Name = append(r.Name[:0], w.Name()...)
			for i := range r.Values {
				r.Values[i] = r.Values[i][:0]
			}
			return elements(w, "settings", config) && yield(&r)
		}
		if elements(w, "resources", resource) {
			w.SkipTags()
		}
	}
}

func (r *Resource) readConfig(w *wire.Window, keys []string) bool {
	const sinceDocumentation = 3
	name := w.Text()
	i := slices.IndexFunc(keys, func(key string) bool { return key == string(name) })
	if value := w.Text(); i >= 0 {
		r.Values[i] = append(r.Values[i][:0], value...)
	}
	w.Take(3) // read-only, source, sensitive
	elements(w, "synonyms", func() bool {
		w.Text()
		w.Text()
		w.Take(1) // source
		return true
	})
	if w.Version() >= sinceDocumentation {
		w.Take(1) // type
		w.Text()
	}
	return true
}

// Groups reads an answer to ListGroups, of version 4, and returns its error code.
func Groups(w *wire.Window, each func(name, state []byte)) (code int16) {
	w.Int32() // throttle time
	code = w.Int16()
	var name []byte
	elements(w, "groups", func() bool {
		name = append(name[:0], w.Text()...)
		w.Text() // protocol type
		each(name, w.Text())
		return true
	})
	w.SkipTags()
	return code
}

// DescribedGroups reads an answer to DescribeGroups, of version 0 to 5, for each group's error code.
func DescribedGroups(w *wire.Window, each func(name []byte, code int16)) {
	const sinceThrottle, sinceOperations, sinceInstanceID = 1, 3, 4
	if w.Version() >= sinceThrottle {
		w.Int32()
	}
	member := func() bool {
		if w.Text(); w.Version() >= sinceInstanceID { // after the member's id
			w.Text()
		}
		w.Text()  // client id
		w.Text()  // host
		w.Bytes() // subscription
		w.Bytes() // assignment
		return true
	}
	elements(w, "groups", func() bool {
		code := w.Int16()
		each(w.Name(), code)
		w.Text() // state
		w.Text() // protocol type
		w.Text() // protocol
		if elements(w, "members", member); w.Version() >= sinceOperations {
			w.Int32()
		}
		return true
	})
	w.SkipTags()
}

// A LogDir is what DescribeLogDirs says of one directory.
type LogDir struct {
	Path string
	Code int16
	// The sizes are -1 where the broker does not give them.
	TotalBytes, UsableBytes int64
}

// LogDirs reads an answer to DescribeLogDirs, of version 1 to 4, with at most limit
// directories. It calls holds with each topic of which a directory lists a partition.
func LogDirs(w *wire.Window, limit int, holds func(topic []byte)) (dirs []LogDir, code int16) {
	const sinceErrorCode, sinceSizes, partitionBytes = 3, 4, 4 + 8 + 8 + 1
	if w.Int32(); w.Version() >= sinceErrorCode { // after the throttle time
		code = w.Int16()
	}
	var name []byte
	topic := func() bool {
		name = append(name[:0], w.Name()...)
		partitions := 0
		elements(w, "partitions", func() bool {
			w.Take(partitionBytes)
			partitions++
			return true
		})
		if partitions > 0 {
			holds(name)
		}
		return true
	}
	for n := w.Count(limit, "log directories"); n > 0 && w.Err() == nil; n-- {
		w.Mark()
		dir := LogDir{Code: w.Int16(), Path: string(w.Name()), TotalBytes: -1, UsableBytes: -1}
		if elements(w, "topics", topic); w.Version() >= sinceSizes {
			dir.TotalBytes, dir.UsableBytes = w.Int64(), w.Int64()
		}
		w.SkipTags()
		dirs = append(dirs, dir)
	}
	w.SkipTags()
	return dirs, code
}
