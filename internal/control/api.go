// Package control takes an operator's declarations, of maintenance and of suppression being off,
// keeps them across restarts, and hands them to the detector. What follows from them is the detector's to say.
package control

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"rollcall/detector"
	"rollcall/internal/report"
)

// The routes, below a cluster's prefix. The first takes GET, and the others POST to declare and DELETE to end.
const (
	DeclarationsPath = "/api/v1/declarations"
	MaintenancePath  = "/api/v1/maintenance"
	SuppressOffPath  = "/api/v1/suppress-off"
)

// TokenHeader carries the token where a password has taken the Authorization header.
const TokenHeader = "X-Rollcall-Token"

// The limits.
const (
	MinLength = time.Second
	// MaxLength is that of the longest budget.
	MaxLength = 30 * 24 * time.Hour
	// MaxDeclarations counts those of maintenance, so that suppression can always be turned off.
	MaxDeclarations = 100
	MaxBrokers      = 500
	// MaxText is in characters, for a reason or a rack.
	MaxText = 200
	// maxBody holds the largest request, however its text is escaped.
	maxBody = 16 << 10
)

const (
	suppressOffID = "suppress-off"
	noReason      = "no reason given"
)

// A Subject is whom maintenance is for: some brokers, or a rack.
type Subject struct {
	Brokers []detector.BrokerID `json:"brokers,omitempty"`
	Rack    string              `json:"rack,omitempty"`
}

func (s Subject) isEmpty() bool { return len(s.Brokers) == 0 && s.Rack == "" }

func (s Subject) String() string {
	if s.Rack != "" {
		return "rack " + s.Rack
	}
	return report.Brokers(s.Brokers)
}

func (s Subject) validate() error {
	switch {
	case len(s.Brokers) > 0 && s.Rack != "":
		return errors.New("name brokers or a rack, not both")
	case len(s.Brokers) > MaxBrokers:
		return fmt.Errorf("name at most %d brokers", MaxBrokers)
	case len(s.Brokers) > 0 && slices.Min(s.Brokers) < 0:
		return errors.New("a broker's id is never negative")
	}
	return oneLine("rack", s.Rack)
}

func (s Subject) sorted() Subject {
	return Subject{slices.Compact(slices.Sorted(slices.Values(s.Brokers))), s.Rack}
}

// A Request declares. Its length counts from its arrival, since the sender's clock may differ.
type Request struct {
	Subject
	For    detector.Seconds `json:"for_seconds"`
	Reason string           `json:"reason"`
}

// Validate finds what is wrong whatever the cluster.
func (r Request) Validate(kind detector.DeclarationKind) error {
	switch {
	case kind == detector.DeclaredMaintenance && r.isEmpty():
		return errors.New("maintenance needs brokers or a rack")
	case kind == detector.SuppressOff && !r.isEmpty():
		return errors.New("suppression is turned off for a whole cluster, not for brokers or a rack")
	case float64(r.For) < MinLength.Seconds() || float64(r.For) > MaxLength.Seconds():
		return fmt.Errorf("a declaration lasts from %s to %s", report.Duration(MinLength), report.Duration(MaxLength))
	}
	return cmp.Or(r.validate(), oneLine("reason", r.Reason))
}

// declaration takes its id from its subject alone. So every daemon gives it the
// same one, and a request that is repeated replaces what the first one made.
func (r Request) declaration(kind detector.DeclarationKind, now time.Time) detector.Declaration {
	s, id := r.sorted(), suppressOffID
	if kind == detector.DeclaredMaintenance {
		id = fmt.Sprintf("m-%.4x", sha256.Sum256(fmt.Append(nil, s.Brokers, s.Rack)))
	}
	// No monotonic reading, and no more precision than any file keeps, or a replay could differ.
	now = now.UTC().Truncate(time.Millisecond)
	return detector.Declaration{
		ID: id, Kind: kind, Brokers: s.Brokers, Rack: s.Rack,
		Start: now, End: now.Add(r.For.Duration().Round(time.Millisecond)), Reason: cmp.Or(strings.TrimSpace(r.Reason), noReason),
	}
}

var maintenanceID = regexp.MustCompile(`^m-[0-9a-f]{8}$`)

// A Selection says which maintenance to end: by id, by subject, or with neither the only one.
type Selection struct {
	ID string
	Subject
}

// Validate finds what is wrong whatever is declared.
func (s Selection) Validate() error {
	switch {
	case s.ID != "" && !s.isEmpty():
		return errors.New("name an id, brokers or a rack, and only one of them")
	case s.ID != "" && !maintenanceID.MatchString(s.ID):
		return fmt.Errorf("%.40q is not the id of any maintenance, which looks like m-5c1e09af", s.ID)
	}
	return s.validate()
}

// IsEmpty reports whether it names nothing.
func (s Selection) IsEmpty() bool { return s.ID == "" && s.isEmpty() }

func oneLine(what, text string) error {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || utf8.RuneCountInString(text) > MaxText {
		return fmt.Errorf("a %s is one line of UTF-8 text, of at most %d characters", what, MaxText)
	}
	return nil
}

// A List is what is in force. Unlike a status, it does not wait for a round.
type List struct {
	KafkaCluster string `json:"kafka_cluster"`
	// ClusterID is empty until a cluster has answered.
	ClusterID string `json:"cluster_id,omitempty"`
	// At is the daemon's time, from which to reckon what is left.
	At           time.Time              `json:"at"`
	Declarations []detector.Declaration `json:"declarations"`
}

// An Answer says what a request changed, and what the daemon made of it.
type Answer struct {
	KafkaCluster string                `json:"kafka_cluster"`
	Declared     *detector.Declaration `json:"declared,omitempty"`
	// Replaced is the declaration of the same id that was in force before.
	Replaced *detector.Declaration `json:"replaced,omitempty"`
	// Ended names only the brokers whose maintenance has ended.
	Ended []detector.Declaration `json:"ended,omitempty"`
	// Saved is set if the change will survive a restart. If it will not, a warning says why.
	Saved    bool     `json:"saved"`
	Warnings []string `json:"warnings,omitempty"`
	// Status is that of a round that knew of the change. It is nil if none came in time.
	Status *detector.Assessment `json:"status,omitempty"`
	report.Raised
}

// A RefusalError is the body of every answer but 200.
type RefusalError struct {
	Message string `json:"error"`
	status  int
}

func (r *RefusalError) Error() string { return r.Message }

func refuse(status int, format string, args ...any) error {
	return &RefusalError{fmt.Sprintf(format, args...), status}
}
