package detector

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A sentence names so many brokers or topics, and counts the rest.
const namesInSentence = 4

func sentence(fact, next string) string {
	if next != "" {
		fact += "; " + next
	}
	return strings.ToUpper(fact[:1]) + fact[1:] + "."
}

// clauses leaves out those that are empty.
func clauses(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(clause string) bool { return clause == "" }), ", ")
}

func agree[N int | int64](n N, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// count gives "1 offset" or "15,000 offsets".
func count[N int | int64](n N, noun string) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits + " " + agree(n, noun, noun+"s")
}

// series gives "topic a", "topics a and b" or "topics a, b, c, d and 3 more".
func series(noun string, items []string, total int) string {
	if total == 0 {
		return "a " + noun
	}
	shown := min(len(items), namesInSentence)
	last := fmt.Sprintf("%d more", total-shown)
	if shown == total {
		shown--
		last = items[shown]
	}
	if shown == 0 {
		return noun + " " + last
	}
	return noun + "s " + strings.Join(items[:shown], ", ") + " and " + last
}

func (l topicList) String() string { return series("topic", l.names, l.count) }

// String gives "broker 2 (az-b)".
func (v brokerViews) String() string {
	return series("broker", column(v, func(b *brokerView) string { return label(b.ID, b.Rack) }), len(v))
}

func (b *brokerView) String() string { return brokerViews{b}.String() }

func (v brokerViews) are() string  { return v.String() + agree(len(v), " is", " are") }
func (v brokerViews) have() string { return v.String() + agree(len(v), " has", " have") }

func label(id BrokerID, rack string) string {
	if rack == "" {
		return strconv.Itoa(int(id))
	}
	return fmt.Sprintf("%d (%s)", id, rack)
}

// numbered gives "voters 1 and 2".
func numbered(noun string, ids []BrokerID) string {
	return series(noun, column(ids, func(id BrokerID) string { return label(id, "") }), len(ids))
}

// advice says where to look when the quorum is lost.
func (v voters) advice() string {
	switch {
	case len(v.Down) > 0:
		return fmt.Sprintf("check the controllers (%s %s down)", numbered("voter", v.Down), agree(len(v.Down), "is", "are"))
	case len(v.All) > 0:
		return "check the controllers (" + numbered("voter", v.All) + ")"
	default:
		return "check the controllers"
	}
}

// observers gives "the observer on broker 4".
func (v brokerViews) observers() string {
	return agree(len(v), "the observer on ", "the observers on ") + v.String()
}

// span gives "45s", "3m" or "1h5m".
func span(d time.Duration) string {
	minutes := int(d / time.Minute)
	switch {
	case d < 2*time.Minute && d%time.Minute >= time.Second || minutes == 0:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case minutes < 60:
		return fmt.Sprintf("%dm", minutes)
	case minutes%60 == 0:
		return fmt.Sprintf("%dh", minutes/60)
	default:
		return fmt.Sprintf("%dh%dm", minutes/60, minutes%60)
	}
}

// clock gives a time of day, with seconds when it is near and with the date when it is far.
func (t *tick) clock(steady time.Time) string {
	switch left := steady.Sub(t.now); {
	case left < 2*time.Minute:
		return t.wall(steady).Format("15:04:05 MST")
	case left < 18*time.Hour:
		return t.wall(steady).Format("15:04 MST")
	default:
		return t.wall(steady).Format("15:04 MST on 2 January")
	}
}

// partitionsThat gives "2 partitions of topic a have no leader for lack of broker 1".
func (m match) partitionsThat(one, many, state string) string {
	fact := fmt.Sprintf("%s of %s %s %s", count(m.partitions, "partition"), m.topics, agree(m.partitions, one, many), state)
	if len(m.brokers) > 0 {
		fact += " for lack of " + m.brokers.String()
	}
	return fact
}

// allClear is the summary while no reason is in sight.
func (f *facts) allClear() string {
	if silent := f.brokers.that((*brokerView).unanswering); len(silent) > 0 {
		return sentence(silent.String()+agree(len(silent), " does", " do")+" not answer", "")
	}
	text := "The one broker is up."
	if len(f.brokers) != 1 {
		text = "All " + strconv.Itoa(len(f.brokers)) + " brokers are up and in sync."
	}
	if msk := f.observed.MSK; msk.restarting() {
		operation := strings.ToLower(strings.ReplaceAll(msk.Operation, "_", " "))
		text += " " + sentence("MSK's "+operation+" operation goes on", "more restarts may follow")
	}
	return text
}

// forClients says how clients fare.
func (f *facts) forClients() string {
	text := "writes are safe"
	if !f.writesSafe() {
		text = "writes may be failing"
	} else if fragile := f.writes.harm.fragile; fragile.partitions > 0 {
		text += " except to fragile " + fragile.topics.String()
	}
	if slices.ContainsFunc(f.clients.waits, func(w wait) bool { return w.operation == Commit }) {
		text += ", commits are failing"
	}
	return text
}

func (v brokerViews) awayFor() string {
	if length := v.longestAway(); length >= time.Second {
		return "away " + span(length)
	}
	return "just gone"
}

func (v brokerViews) longestAway() time.Duration {
	var longest time.Duration
	for _, b := range v.that((*brokerView).gone) {
		longest = max(longest, b.awayInAll())
	}
	return longest
}

func (v brokerViews) longestStall() (longest time.Duration) {
	for _, b := range v {
		longest = max(longest, b.CatchUp.Stalled)
	}
	return longest
}

func (t *tick) ifNotBack(m match) string {
	return t.pagesAt(m, (*brokerView).overdueAt, "if not back")
}

func (t *tick) ifNoProgress(m match) string {
	return t.pagesAt(m, (*brokerView).stallsAt, "without progress")
}

// pagesAt is empty where another page comes first.
func (t *tick) pagesAt(m match, deadline func(*brokerView) time.Time, condition string) string {
	switch earliest := m.brokers.byDeadline(deadline); {
	case earliest.found && t.lasted(earliest.due, 0):
		return "is out of time"
	case !m.otherPage.IsZero() && (m.otherPage.Before(earliest.due) || t.lasted(m.otherPage, 0)):
		return ""
	case !earliest.found:
		return "pages only if a partition is harmed"
	default:
		return "pages at " + t.clock(earliest.due) + " " + condition
	}
}

// backlog says how much these brokers have to catch up.
func (v brokerViews) backlog() string {
	var missing int
	var lag int64
	var left time.Duration
	for _, b := range v.that((*brokerView).behind) {
		behind, _ := b.CatchUp.lag()
		missing, lag, left = missing+b.counts.Missing, lag+behind, max(left, b.CatchUp.estimate())
	}
	text := count(missing, "replica") + " missing"
	if lag > 0 {
		text += ", " + count(lag, "offset") + " behind"
	}
	if left > 0 {
		text += ", about " + span(left) + " to go"
	}
	return text
}

// internalTopic names the two topics without which consumer groups and
// transactions stop, across the whole cluster.
func internalTopic(name string) bool {
	return name == "__consumer_offsets" || name == "__transaction_state"
}

func compareInternalFirst(a, b string) int {
	switch {
	case internalTopic(a) == internalTopic(b):
		return 0
	case internalTopic(a):
		return -1
	default:
		return 1
	}
}

// A topicList counts topics and keeps the first MaxNamedTopics names, internal
// topics before all. Repeats of one topic must be added one after another.
type topicList struct {
	names []string
	count int
	last  string
}

func (l *topicList) add(name string) {
	if l.count > 0 && l.last == name {
		return
	}
	l.last = name
	l.count++
	if internalTopic(name) {
		l.names = slices.Insert(l.names, 0, name)
		l.names = l.names[:min(len(l.names), MaxNamedTopics)]
	} else if len(l.names) < MaxNamedTopics {
		l.names = append(l.names, name)
	}
}

func topicsNamed(names []string) topicList {
	var list topicList
	for _, name := range slices.Sorted(slices.Values(names)) {
		list.add(name)
	}
	return list
}

// withTopic adds to a set of at most MaxNamedTopics.
func withTopic(set []string, name string) []string {
	if len(set) >= MaxNamedTopics || slices.Contains(set, name) {
		return set
	}
	return append(set, name)
}
