// Package cloudwatch publishes one cluster's pages, suppression and main figures
// as CloudWatch metrics, for the alarms of deploy/cloudformation.
package cloudwatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"rollcall/internal/connect/security"
	"rollcall/internal/notify"
)

// Receiver is its label in the notifier's status and metrics.
const Receiver notify.Receiver = "cloudwatch"

const (
	// busyInterval is the period of the fast alarms. calmInterval puts two datapoints in that of the slow ones.
	busyInterval = 10 * time.Second
	calmInterval = 30 * time.Second
	// early keeps a round that is a shade early from putting it off for a whole one.
	early = 100 * time.Millisecond

	// noRegion shows that nothing names one. Metrics in a guessed region would reach no alarm.
	noRegion = "none"
)

// A Publisher is a notify.Publisher.
type Publisher struct {
	namespace   Namespace
	cluster     string
	region      string
	credentials aws.CredentialsProvider
	// putMetricData stands for the client, which inside an interface would link in every other call too.
	putMetricData func(context.Context, *sdk.PutMetricDataInput, ...func(*sdk.Options)) (*sdk.PutMetricDataOutput, error)

	// published is what CloudWatch last accepted, from the round of publishedAt.
	published   conclusion
	publishedAt time.Time
}

// Open takes the identity that AWS_MSK_IAM would use, and the cluster's region before
// the environment's: alarms can only be combined within one. It calls nobody.
func Open(namespace Namespace, cluster, clusterRegion string, login security.Settings) (*Publisher, error) {
	cfg, err := login.AWSConfig(cmp.Or(clusterRegion, noRegion))
	switch cfg.Region = cmp.Or(clusterRegion, cfg.Region); {
	case err != nil:
		return nil, fmt.Errorf("ROLLCALL_CLOUDWATCH_NAMESPACE: %w", err)
	case cfg.Region == noRegion:
		return nil, errors.New("ROLLCALL_CLOUDWATCH_NAMESPACE needs a region: set AWS_REGION, or ROLLCALL_MSK_CLUSTER_ARN")
	case strings.ContainsFunc(cluster, func(r rune) bool { return r < ' ' || r > '~' }):
		return nil, errors.New("ROLLCALL_CLOUDWATCH_NAMESPACE needs a ROLLCALL_CLUSTER_NAME in ASCII, as CloudWatch's dimensions are")
	}
	return New(namespace, cluster, cfg), nil
}

// New calls nobody.
func New(namespace Namespace, cluster string, cfg aws.Config) *Publisher {
	// The notifier tries again, and with a newer round.
	client := sdk.NewFromConfig(cfg, func(o *sdk.Options) { o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 })
	return &Publisher{namespace: namespace, cluster: cluster, region: cfg.Region, credentials: cfg.Credentials, putMetricData: client.PutMetricData}
}

// Receiver implements notify.Publisher.
func (*Publisher) Receiver() notify.Receiver { return Receiver }

// Due implements notify.Publisher.
func (p *Publisher) Due(r, _ notify.Round) bool {
	now, interval := conclude(r, p.publishedAt), busyInterval
	if now.isCalm() {
		interval = calmInterval
	}
	return now != p.published || r.At.Sub(p.publishedAt) >= interval-early
}

// Publish implements notify.Publisher.
func (p *Publisher) Publish(ctx context.Context, r notify.Round) error {
	now := conclude(r, p.publishedAt)
	if err := p.put(ctx, append(now.datapoints(), figures(r)...)); err != nil {
		return err
	}
	p.published, p.publishedAt = now, r.At
	return nil
}

// Test sends no page: it could not be told from a real one, nor resolved without clearing a real one.
func (p *Publisher) Test(ctx context.Context) (string, error) {
	return fmt.Sprintf("the metric %s, in namespace %s of %s", Test, p.namespace, p.region), p.put(ctx, []datapoint{{Test, 1}})
}

// put leaves the timestamps to CloudWatch, so that no wrong clock moves a datapoint out of an alarm's sight.
func (p *Publisher) put(ctx context.Context, points []datapoint) error {
	// They are cached. Asking first keeps a refusal by STS from being taken for one by CloudWatch.
	if _, err := p.credentials.Retrieve(ctx); err != nil {
		return fmt.Errorf("no AWS credentials (%s): give rollcall a role, or set AWS_PROFILE or AWS_ACCESS_KEY_ID", security.OneLine(err.Error()))
	}
	in := &sdk.PutMetricDataInput{Namespace: aws.String(string(p.namespace))}
	dimensions := []types.Dimension{{Name: aws.String(Dimension), Value: &p.cluster}}
	for _, point := range points {
		in.MetricData = append(in.MetricData, types.MetricDatum{
			MetricName: aws.String(string(point.metric)), Dimensions: dimensions, Value: aws.Float64(float64(point.value)),
			Unit: types.StandardUnitCount, StorageResolution: aws.Int32(1),
		})
	}
	if _, err := p.putMetricData(ctx, in); err != nil {
		return p.explain(err)
	}
	return nil
}

// explain words a failure the same way each time: the SDK's words hold a request id, and the URL.
func (p *Publisher) explain(err error) error {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && response.HTTPStatusCode() != 0 {
		answer := fmt.Sprint("it answered ", response.HTTPStatusCode())
		if refusal, ok := errors.AsType[smithy.APIError](err); ok {
			answer += " " + security.OneLine(refusal.ErrorCode())
		}
		if response.HTTPStatusCode() == http.StatusForbidden || strings.Contains(answer, "AccessDenied") {
			answer += fmt.Sprintf(": check the AWS credentials, and allow them cloudwatch:PutMetricData in namespace %s", p.namespace)
		}
		return errors.New(answer)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	} else if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("timed out")
	}
	return fmt.Errorf("no answer in %s (%s): check the path to it, and any AWS_ENDPOINT_URL", p.region, security.OneLine(err.Error()))
}
