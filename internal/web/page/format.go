package page

import (
	"cmp"
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"

	"rollcall/detector"
	"rollcall/internal/report"
	"rollcall/internal/state/history"
)

func formats() template.FuncMap {
	return template.FuncMap{
		"blocks":      blocks,
		"brokers":     someBrokers,
		"capital":     capital[string],
		"clock":       clock,
		"count":       count,
		"date":        func(t time.Time) string { return t.Local().Format("Mon 2 Jan 2006, 15:04") },
		"diskFree":    diskFree,
		"felt":        report.FeltIn,
		"firstExpiry": firstExpiry,
		"harm":        harm,
		"ids":         report.IDs,
		"lasted":      lasted,
		"operation":   operation,
		"number":      func(n int) string { return number(int64(n)) },
		"offsets":     number,
		"seconds":     func(s detector.Seconds) string { return span(s.Duration()) },
		"span":        span,
		"voters":      report.Voters,
		"without":     without,
		"words":       words,
	}
}

// clock uses the daemon's time zone, as the detector's sentences do.
func clock(t time.Time) string { return t.Local().Format(time.TimeOnly) }

// when is clock, with the date unless that is today's.
func when(t, now time.Time) string {
	if t.Local().Format(time.DateOnly) == now.Local().Format(time.DateOnly) {
		return clock(t)
	}
	return t.Local().Format(dayAndTime)
}

const dayAndTime = "2 Jan " + time.TimeOnly

// span gives a length of time in its two largest units.
func span(d time.Duration) string {
	s := int(max(d, 0).Round(time.Second).Seconds())
	switch {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm %02ds", s/60, s%60)
	case s < 86400:
		return fmt.Sprintf("%dh %02dm", s/3600, s%3600/60)
	default:
		return fmt.Sprintf("%dd %dh", s/86400, s%86400/3600)
	}
}

// lasted is how long an event took from its onset, without its linger.
func lasted(s *history.Summary, now time.Time) string {
	return span(cmp.Or(s.Until(), now).Sub(s.Onset))
}

// harm gives the worst of an event. It says "none" only if rollcall saw all of it.
func harm(s *history.Summary) string {
	switch {
	case s.PeakOffline > 0:
		return count(s.PeakOffline, "partition") + " offline"
	case s.PeakUnderMinISR > 0:
		return number(int64(s.PeakUnderMinISR)) + " under min ISR"
	case s.Felt.WithoutWrites > 0:
		return span(s.Felt.WithoutWrites.Duration()) + " without writes"
	case s.Verdict == detector.Unknown:
		return "not known: blind for " + span(s.Blind)
	case s.Blind > 0:
		return "none seen, but blind for " + span(s.Blind)
	case s.Silence() >= time.Second:
		return "a broker silent for " + span(s.Silence())
	case s.Felt.WithoutReads > 0:
		return span(s.Felt.WithoutReads.Duration()) + " without reads"
	case s.Felt.WithoutCommits > 0:
		return span(s.Felt.WithoutCommits.Duration()) + " without commits"
	case s.Verdict == detector.Incident:
		return "no partition was seen to stop"
	default:
		return "none"
	}
}

// namedBrokers is how many ids a glance takes in.
const namedBrokers = 4

// someBrokers gives "broker 2", "brokers 1, 3" or "12 brokers".
func someBrokers(ids []detector.BrokerID) string {
	switch {
	case len(ids) == 0:
		return ""
	case len(ids) > namedBrokers:
		return count(len(ids), "broker")
	default:
		return report.Brokers(ids)
	}
}

// operation spells one of MSK's, such as SECURITY_PATCHING, as words.
func operation(name string) string { return strings.ToLower(words(name)) }

// blocks says why a blocker ends suppression.
func blocks(b detector.Blocker) string {
	return cmp.Or(map[detector.Blocker]string{
		detector.SuppressLimit:   "the cluster has not been whole for longer than the suppress limit",
		detector.BrokerSilent:    "a broker has been out of touch for too long",
		detector.WritesStuck:     "acks=all writes are stuck",
		detector.LagWithoutSpare: "a broker fell out of ISRs that had no replica to spare",
		detector.WritesDelayed:   "one fault after another has held up writes",
		detector.ClientsWaiting:  "clients have been kept waiting for too long",
		detector.SwitchedOff:     "an operator has switched it off",
	}[b], words(string(b)))
}

func number(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(int64(n)) + " " + noun
}

func words(name string) string { return strings.ReplaceAll(name, "_", " ") }

func capital[Name ~string](name Name) string {
	text := words(string(name))
	first := min(1, len(text))
	return strings.ToUpper(text[:first]) + text[first:]
}

// diskFree describes a broker's worst log directory.
func diskFree(dirs []detector.LogDir) string {
	least := int64(-1)
	for _, dir := range dirs {
		if dir.Offline {
			return "failed"
		}
		if dir.TotalBytes <= 0 {
			continue
		}
		if free := 100 * dir.UsableBytes / dir.TotalBytes; least < 0 || free < least {
			least = free
		}
	}
	if least < 0 {
		return "–"
	}
	return fmt.Sprintf("%d%%", least)
}

// firstExpiry is when the first of the brokers' certificates ends, and zero without TLS.
func firstExpiry(brokers []detector.Broker) (first time.Time) {
	for _, b := range brokers {
		if end := b.CertificateExpires; !end.IsZero() && (first.IsZero() || end.Before(first)) {
			first = end
		}
	}
	return first
}

// without says what the lack of a kind of evidence costs.
func without(kind detector.EvidenceKind) string {
	return map[detector.EvidenceKind]string{
		detector.EvidenceQuorum:        "The KRaft controller and its voters are not known.",
		detector.EvidenceReassignments: "Reassignments are inferred from changing assignments.",
		detector.EvidenceTopicConfigs:  "min.insync.replicas is assumed, and observers are not recognised.",
		detector.EvidenceOffsets:       "Catch-up is judged by ISRs alone, and unclean elections go unseen.",
		detector.EvidenceLogDirs:       "Failed disks are inferred, and free space is not known.",
		detector.EvidenceGroups:        "A coordinator that has failed to load its groups may go unseen.",
		detector.EvidenceCanary:        "Refused records go unseen, and what clients feel is not measured.",
	}[kind]
}
