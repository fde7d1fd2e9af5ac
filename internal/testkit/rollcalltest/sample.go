package rollcalltest

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Sample is one scrape of /metrics.
type Sample struct {
	At   time.Time
	Took time.Duration
	Err  error

	// Kept as text and searched on demand: parsing every scrape in full would take CPU from the brokers.
	text string
}

// Series names a metric, and some of its labels.
type Series struct {
	name   string
	labels []string // each as name="value"
}

// Metric selects series by name, and by pairs of label name and value.
func Metric(name string, labels ...string) Series {
	series := Series{name: name}
	for pair := range slices.Chunk(labels, 2) {
		series.labels = append(series.labels, fmt.Sprintf("%s=%q", pair[0], pair[1]))
	}
	return series
}

// BrokerMetric selects one broker's series.
func BrokerMetric(name string, broker int) Series {
	return Metric(name, "broker", strconv.Itoa(broker))
}

func (s Series) String() string { return s.name + "{" + strings.Join(s.labels, ",") + "}" }

// Value is the sum of the matching series, and whether there are any.
func (s Sample) Value(series Series) (sum float64, found bool) {
	for _, value := range s.find(series) {
		sum, found = sum+value, true
	}
	return sum, found
}

// find yields the labels, as ",a="b",c="d"", and the value of each matching series.
func (s Sample) find(series Series) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		text := strings.ReplaceAll(s.text, "\n"+series.name+" ", "\n"+series.name+"{} ")
		for _, rest := range strings.Split(text, "\n"+series.name+"{")[1:] {
			line, _, _ := strings.Cut(rest, "\n")
			end := strings.LastIndex(line, "} ")
			labels := "," + line[:end]
			lacks := func(label string) bool { return !strings.Contains(labels, ","+label) }
			value, _ := strconv.ParseFloat(line[end+2:], 64)
			if !slices.ContainsFunc(series.labels, lacks) && !yield(labels, value) {
				return
			}
		}
	}
}

// set lists the members of a state set that are 1, each by the values of the given labels.
func (s Sample) set(metric string, labelNames ...string) (members []string) {
	for labels, value := range s.find(Metric(metric)) {
		if value != 1 {
			continue
		}
		var parts []string
		for _, name := range labelNames {
			_, rest, _ := strings.Cut(labels, ","+name+`="`)
			part, _, _ := strings.Cut(rest, `"`)
			parts = append(parts, part)
		}
		members = append(members, strings.Join(parts, ":"))
	}
	return members
}

// String sums the sample up in a line.
func (s Sample) String() string {
	if s.Err != nil {
		return "scrape failed: " + s.Err.Error()
	}
	var line strings.Builder
	line.WriteString(strings.Join(s.set("rollcall_verdict", "verdict"), "+") + " " + fmt.Sprint(s.set("rollcall_reason", "reason")))
	if advisories := s.set("rollcall_advisory", "advisory"); len(advisories) > 0 {
		fmt.Fprint(&line, " advisories=", advisories)
	}
	for _, name := range []string{"suppress", "veto", "under_replicated_partitions", "under_min_isr_partitions", "offline_partitions"} {
		if value, _ := s.Value(Metric("rollcall_" + name)); value != 0 {
			fmt.Fprintf(&line, " %s=%g", strings.TrimSuffix(name, "_partitions"), value)
		}
	}
	return line.String() + " " + fmt.Sprint(s.set("rollcall_broker_state", "broker", "state"))
}
