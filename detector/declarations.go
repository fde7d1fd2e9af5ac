package detector

import "time"

// A Declaration is an operator's word that holds until it is ended or expires.
type Declaration struct {
	// ID tells it from every other, in force or past.
	ID   string          `json:"id"`
	Kind DeclarationKind `json:"kind"`
	// Brokers and Rack say whom maintenance is for. In an assessment, Brokers includes those of Rack.
	Brokers []BrokerID `json:"brokers,omitempty"`
	Rack    string     `json:"rack,omitempty"`
	// Start and End are on the wall clock.
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Reason is the operator's own text: whoever shows it must keep it text.
	Reason string `json:"reason"`
}

// DeclarationKind is a kind of Declaration.
type DeclarationKind string

// The kinds of declaration.
const (
	// DeclaredMaintenance lengthens its brokers' budgets. It excuses no harm.
	DeclaredMaintenance DeclarationKind = "maintenance"
	// SuppressOff ends suppression, and vetoes that of every other instance.
	SuppressOff DeclarationKind = "suppress_off"
)
