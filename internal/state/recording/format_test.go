package recording

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"

	"rollcall/detector"
)

var update = flag.Bool("update", false, "rewrite testdata, which is right only for a new field or version")

// collected is a Visitor that keeps everything.
type collected struct {
	Parts  []Part
	Rounds []Round
}

func (c *collected) Part(p Part) error   { c.Parts = append(c.Parts, p); return nil }
func (c *collected) Round(r Round) error { c.Rounds = append(c.Rounds, r); return nil }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encode(t testing.TB, p Part, rounds ...Round) []byte {
	t.Helper()
	w := NewWriter(p)
	for _, r := range rounds {
		w.Write(r)
	}
	data, err := w.Flush()
	must(t, err)
	return data
}

func decode(t testing.TB, data []byte) (c collected) {
	t.Helper()
	torn, err := Read(bytes.NewReader(data), &c)
	if torn || err != nil {
		t.Fatalf("torn: %v, error: %v", torn, err)
	}
	return c
}

func zip(t testing.TB, text []byte) []byte {
	t.Helper()
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	_, err := w.Write(text)
	must(t, err)
	must(t, w.Close())
	return data.Bytes()
}

func unzip(t testing.TB, data []byte) []byte {
	t.Helper()
	r, err := gzip.NewReader(bytes.NewReader(data))
	must(t, err)
	text, err := io.ReadAll(r)
	must(t, err)
	return text
}

func wantSame[T any](t *testing.T, want, got T) {
	t.Helper()
	samePattern := cmp.Comparer(func(a, b *regexp.Regexp) bool { return fmt.Sprint(a) == fmt.Sprint(b) })
	sameTime := cmp.Comparer(func(a, b time.Time) bool { return a.String() == b.String() })
	if diff := cmp.Diff(want, got, samePattern, sameTime); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// fill gives every field under v a value that is not zero, and depends only on
// its path: a new field leaves the others as they were.
func fill(t testing.TB, v reflect.Value, path string) {
	n := 1
	for _, b := range []byte(path) {
		n = (n*31+int(b))%199 + 1
	}
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = time.Date(2026, 3, 14, 3, 15, n%60, n, time.FixedZone("CET", 3600))
		return
	case **regexp.Regexp:
		*p = regexp.MustCompile("^scratch-" + strconv.Itoa(n))
		return
	case *[]*detector.Topic:
		var content struct {
			ID         [16]byte
			Partitions []detector.Partition
		}
		fill(t, reflect.ValueOf(&content).Elem(), path)
		*p = []*detector.Topic{detector.NewTopic(path, content.ID, content.Partitions)}
		return
	}
	fillKind(t, v, path, n)
}

func fillKind(t testing.TB, v reflect.Value, path string, n int) {
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(int64(n))
	case v.CanUint():
		v.SetUint(uint64(n))
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString("s" + strconv.Itoa(n))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), path)
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			fill(t, value, path+"."+field.Name)
		}
	case kind == reflect.Slice || kind == reflect.Array:
		if kind == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		}
		for i := range v.Len() {
			fill(t, v.Index(i), path+strconv.Itoa(i))
		}
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(t, key, path+"key")
		fill(t, value, path)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	default:
		t.Fatalf("%s: teach fill about %v", path, v.Type())
	}
}

// everything sets every field, changes it, and clears it.
func everything(t testing.TB) collected {
	filled := func(path string) (r Round) {
		fill(t, reflect.ValueOf(&r).Elem(), path)
		r.Observation.ConfigsAsOf = r.Observation.ConfigsAsOf.UTC() // only At keeps its zone
		for i, d := range r.Observation.Dials {
			r.Observation.Dials[i].CertificateExpires = d.CertificateExpires.UTC()
		}
		for i, d := range r.Observation.Declarations {
			r.Observation.Declarations[i].Start, r.Observation.Declarations[i].End = d.Start.UTC(), d.End.UTC()
		}
		return r
	}
	part := Part{Rollcall: "v1.0.0", Event: "20260314T021500Z", State: []byte(`{"version":1}`), Baseline: new(filled("a"))}
	fill(t, reflect.ValueOf(&part.Config).Elem(), "config")
	empty := Round{detector.Observation{At: time.Date(2026, 3, 14, 2, 16, 0, 0, time.UTC)}, Judgement{Verdict: detector.Unknown}}
	return collected{[]Part{part}, []Round{filled("b"), empty}}
}

// This fails when Observation, or anything in it, gains a field that is not recorded.
func TestEveryFieldIsRecorded(t *testing.T) {
	want := everything(t)
	wantSame(t, want, decode(t, encode(t, want.Parts[0], want.Rounds...)))

	// Topic is built by hand above, as it hides its partitions.
	if n := reflect.TypeFor[detector.Topic]().NumField(); n != 5 {
		t.Errorf("detector.Topic has %d fields: 4 are recorded, and NewTopic derives 1", n)
	}
}

// asFirstReleased clears the optional fields that the first release did not write.
func asFirstReleased(o *detector.Observation) {
	o.ConfigsAsOf, o.QuorumAge, o.ZooKeeperWait, o.LoginRefused = time.Time{}, 0, 0, 0
	o.Dials, o.Coordinators, o.Groups, o.Canary, o.Truncations, o.Rebalanced = nil, nil, nil, nil, nil, nil
	o.Declarations, o.ReassignmentsAge = nil, 0
	for i := range o.Probes {
		o.Probes[i].Mismatch = ""
	}
}

func TestStoredFormIsVersion1(t *testing.T) {
	first := everything(t)
	asFirstReleased(&first.Parts[0].Baseline.Observation)
	asFirstReleased(&first.Rounds[0].Observation)
	for fixture, want := range map[string]collected{"testdata/every-field-v1.jsonl": first, "testdata/every-optional-field-v1.jsonl": everything(t)} {
		written := unzip(t, encode(t, want.Parts[0], want.Rounds...))
		if *update {
			must(t, os.WriteFile(fixture, written, 0o644))
		}
		stored, err := os.ReadFile(fixture)
		must(t, err)
		wantSame(t, string(stored), string(written))
		wantSame(t, want, decode(t, zip(t, stored)))
	}

	// These are stored as numbers.
	wantSame(t, []detector.Outcome{1, 2, 3, 4}, []detector.Outcome{detector.Answered, detector.Waiting, detector.Failed, detector.Rejected})
}

func randomTopic(random *rand.Rand, name string) *detector.Topic {
	list := func() []detector.BrokerID { return []detector.BrokerID{1, 2}[:random.IntN(3)] }
	partitions := make([]detector.Partition, random.IntN(5))
	for i := range partitions {
		partitions[i] = detector.Partition{Index: int32(i), Leader: detector.BrokerID(random.IntN(2) - 1), Replicas: list(), ISR: list()}
	}
	return detector.NewTopic(name, [16]byte{byte(random.IntN(2))}, partitions)
}

// churn makes, changes, deletes or keeps each topic.
func churn(random *rand.Rand, last *detector.Metadata) *detector.Metadata {
	if last != nil && random.IntN(3) == 0 {
		return last
	}
	m := &detector.Metadata{Brokers: []detector.Node{{ID: 1}}}
	for _, name := range []string{"a", "b", "c", "d"} {
		old := slices.IndexFunc(topicsOf(last), func(t *detector.Topic) bool { return t.Name == name })
		switch choice := random.IntN(4); {
		case choice >= 2 && old >= 0:
			m.Topics = append(m.Topics, last.Topics[old])
		case choice >= 1:
			m.Topics = append(m.Topics, randomTopic(random, name))
		}
	}
	return m
}

func TestChangesRebuildTopicsAndWhatTheyShare(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var rounds []Round
	var m *detector.Metadata
	for i := range 1000 {
		m = churn(random, m)
		rounds = append(rounds, Round{detector.Observation{At: time.Unix(int64(i+1), 0).UTC(), Metadata: m}, Judgement{Verdict: detector.Healthy}})
	}
	sharing := func(rounds []Round) (shared []bool) {
		for i := 1; i < len(rounds); i++ {
			last, now := rounds[i-1].Observation.Metadata, rounds[i].Observation.Metadata
			shared = append(shared, last == now)
			for _, topic := range now.Topics {
				shared = append(shared, slices.Contains(last.Topics, topic))
			}
		}
		return shared
	}
	got := decode(t, encode(t, Part{}, rounds...)).Rounds
	wantSame(t, rounds, got)
	wantSame(t, sharing(rounds), sharing(got))
}
