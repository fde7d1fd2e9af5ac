// Package script is the requests that a daemon sent, for the baseline to send again.
package script

import "time"

// A Script is written and read with encoding/gob.
type Script struct {
	// Addresses are those of the connections, which exchanges name by their place here.
	Addresses []string
	// Kept is how many of the first were open before the script began.
	Kept   int
	Rounds []Round
}

// A Round is the requests of one burst. Its exchanges go on side by side.
type Round struct {
	At        time.Duration
	Exchanges []Exchange
}

// An Exchange is what one connection carried in a round, one request after another.
type Exchange struct {
	Connection int
	Requests   [][]byte
	// Last is set if a connection that was not kept ends with it.
	Last bool
}
