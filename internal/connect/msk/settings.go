// Package msk reads a cluster's state, open operation and brokers from the
// Amazon MSK API.
package msk

import (
	"errors"
	"regexp"
	"time"
)

// DefaultPollInterval is two requests to the API every quarter of a minute.
const DefaultPollInterval = 15 * time.Second

// Settings name an MSK cluster.
type Settings struct {
	ClusterARN   ARN           `env:"ROLLCALL_MSK_CLUSTER_ARN" help:"An Amazon MSK cluster. It supplies brokers, authentication and name where they are not set."`
	PollInterval time.Duration `env:"ROLLCALL_MSK_POLL_INTERVAL" min:"1s" max:"10m" help:"How often to ask the MSK API."`
}

// ClusterName is empty without an ARN.
func (s Settings) ClusterName() string { return s.ClusterARN.part("name") }

// An ARN names an MSK cluster.
type ARN string

var clusterARN = regexp.MustCompile(`^arn:aws[a-z-]*:kafka:(?P<region>[a-z0-9-]+):(?P<account>\d+):cluster/(?P<name>[\w.-]+)/[\w-]+$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *ARN) UnmarshalText(text []byte) error {
	if !clusterARN.Match(text) {
		return errors.New("takes a cluster's ARN, as arn:aws:kafka:REGION:ACCOUNT:cluster/NAME/UUID")
	}
	*a = ARN(text)
	return nil
}

// Region is where the cluster is, whatever region rollcall runs in.
func (a ARN) Region() string { return a.part("region") }

// Account is the id of the one that owns the cluster.
func (a ARN) Account() string { return a.part("account") }

func (a ARN) part(name string) string {
	if match := clusterARN.FindStringSubmatch(string(a)); match != nil {
		return match[clusterARN.SubexpIndex(name)]
	}
	return ""
}
