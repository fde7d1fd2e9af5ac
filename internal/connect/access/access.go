// Package access turns the settings into a way to reach the cluster.
package access

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"rollcall/collector"
	"rollcall/internal/config"
	"rollcall/internal/connect/msk"
	"rollcall/internal/connect/security"
)

// Access is what a collector needs, and the MSK API where there is one.
type Access struct {
	// Bootstrap is the ARN alone where the brokers have to be asked of MSK. The Dialer knows it.
	Bootstrap []string
	Dialer    collector.Dialer
	// MSK and API are nil without an ARN.
	MSK *msk.Watcher
	API *msk.API

	entrance func(context.Context) (Entrance, error)
}

// An Entrance is real addresses, and how to connect to them.
type Entrance struct {
	Brokers []string
	Dialer  *security.Dialer
}

// Open reads the files that the settings name, and calls nobody. Its error is
// one line that names the setting.
func Open(brokers config.Brokers, settings security.Settings, cluster msk.Settings, logger zerolog.Logger) (*Access, error) {
	choices, err := settings.Choices()
	if err != nil {
		return nil, err
	}
	if len(brokers) == 0 {
		if err := brokers.UnmarshalText([]byte(choices.Bootstrap)); err != nil {
			return nil, fmt.Errorf("ROLLCALL_CLIENT_PROPERTIES: bootstrap.servers %w", err)
		}
	}
	arn := cluster.ClusterARN
	if len(brokers) == 0 && arn == "" {
		return nil, errors.New("ROLLCALL_BROKERS is not set: it takes bootstrap addresses, such as kafka-1:9092,kafka-2:9092 (to try rollcall without a cluster, run: rollcall demo)")
	}
	a := &Access{Bootstrap: brokers}
	options := security.Options{Logger: logger, AWSRegion: arn.Region()}
	if arn != "" {
		aws, err := settings.AWSConfig(arn.Region())
		if err != nil {
			return nil, err
		}
		a.API = msk.NewAPI(arn, aws)
		a.MSK = msk.NewWatcher(a.API, cluster.PollInterval, logger)
		if len(brokers) == 0 {
			return a, a.discover(&discovery{arn: arn, api: a.API, settings: settings, choices: choices, options: options})
		}
	}
	if arn != "" || msk.IsBroker(brokers[0]) {
		settings = msk.ListenerAt(brokers[0]).Complete(settings, choices)
	}
	dialer, err := security.New(settings, options)
	a.Dialer, a.entrance = dialer, func(context.Context) (Entrance, error) { return Entrance{brokers, dialer}, nil }
	return a, err
}

func (a *Access) discover(d *discovery) error {
	a.Bootstrap, a.Dialer, a.entrance = []string{string(d.arn)}, d, d.provenEntrance
	// Bad settings must stop start-up, and not wait for the API's answer.
	_, err := d.dialer(msk.Suitable(d.choices)[0])
	return err
}

// Entrance asks the MSK API if it has to.
func (a *Access) Entrance(ctx context.Context) (Entrance, error) { return a.entrance(ctx) }
