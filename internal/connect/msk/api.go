package msk

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kafka"
	"github.com/aws/aws-sdk-go-v2/service/kafka/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"rollcall/detector"
	"rollcall/internal/connect/security"
)

const (
	perPage = 100
	// maxPages is decades of any real cluster's history, and more clusters than any account has.
	maxPages = 100
)

// An API makes the three calls that rollcall needs, about one cluster. It holds
// functions and not the client: a client inside an interface would link in
// every other call too.
type API struct {
	arn        *string
	describe   call[kafka.DescribeClusterV2Input, kafka.DescribeClusterV2Output]
	operations call[kafka.ListClusterOperationsV2Input, kafka.ListClusterOperationsV2Output]
	bootstrap  call[kafka.GetBootstrapBrokersInput, kafka.GetBootstrapBrokersOutput]
}

type call[In, Out any] func(context.Context, *In, ...func(*kafka.Options)) (*Out, error)

// NewAPI calls nobody.
func NewAPI(arn ARN, cfg aws.Config) *API {
	client := newClient(arn.Region(), cfg)
	return &API{
		arn:      aws.String(string(arn)),
		describe: client.DescribeClusterV2, operations: client.ListClusterOperationsV2, bootstrap: client.GetBootstrapBrokers,
	}
}

func newClient(region string, cfg aws.Config) *kafka.Client {
	cfg.Region = region
	if cfg.Credentials != nil {
		cfg.Credentials = markedCredentials{cfg.Credentials}
	}
	return kafka.NewFromConfig(cfg)
}

// Describe gives all but the operation.
func (a *API) Describe(ctx context.Context) (detector.MSK, error) {
	out, err := a.describe(ctx, &kafka.DescribeClusterV2Input{ClusterArn: a.arn})
	if err == nil && (out.ClusterInfo == nil || out.ClusterInfo.State == "") {
		err = errors.New("its answer has no cluster state")
	}
	if err != nil {
		return detector.MSK{}, explain("DescribeClusterV2", err)
	}
	cluster := detector.MSK{State: security.OneLine(string(out.ClusterInfo.State))}
	if p := out.ClusterInfo.Provisioned; p != nil {
		// A cluster that is moving to Express has both kinds in its instance type.
		cluster.Express = p.BrokerNodeGroupInfo != nil && strings.Contains(aws.ToString(p.BrokerNodeGroupInfo.InstanceType), "express.")
		cluster.Rebalancing = p.Rebalancing != nil && p.Rebalancing.Status == types.RebalancingStatusActive
	}
	return cluster, nil
}

// OpenOperation reads every page, since the list is in no useful order. Of
// several, it prefers one that restarts brokers, and then the newest.
func (a *API) OpenOperation(ctx context.Context) (Operation, error) {
	var open []types.ClusterOperationV2Summary
	in := &kafka.ListClusterOperationsV2Input{ClusterArn: a.arn, MaxResults: aws.Int32(perPage)}
	for range maxPages {
		page, err := a.operations(ctx, in)
		if err != nil {
			return "", explain("ListClusterOperationsV2", err)
		}
		open = append(open, slices.DeleteFunc(page.ClusterOperationInfoList, isClosed)...)
		if in.NextToken = page.NextToken; aws.ToString(in.NextToken) == "" {
			return foremost(open), nil
		}
	}
	return "", explain("ListClusterOperationsV2", fmt.Errorf("its list has more than %d pages", maxPages))
}

// explain words a failure the same way each time: the SDK's words hold a request id.
func explain(action string, err error) error {
	if lack, ok := errors.AsType[noCredentialsError](err); ok {
		return fmt.Errorf("no AWS credentials for the MSK API (%s): give rollcall a role, or set AWS_PROFILE or AWS_ACCESS_KEY_ID", security.OneLine(lack.Error()))
	}
	status := 0
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		status = response.HTTPStatusCode()
	}
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("the MSK API refused %s (%s): check the AWS credentials, and allow them kafka:%[1]s", action, errorCode(err))
	case status >= http.StatusBadRequest && action == listClusters: // which has no ARN, and no interval to raise
		return fmt.Errorf("the MSK API answered %s with status %d (%s)", action, status, errorCode(err))
	case status == http.StatusNotFound:
		return fmt.Errorf("the MSK API knows no such cluster (%s): check ROLLCALL_MSK_CLUSTER_ARN, and the account of the credentials", action)
	case status == http.StatusTooManyRequests:
		return fmt.Errorf("the MSK API throttled %s: raise ROLLCALL_MSK_POLL_INTERVAL if it goes on", action)
	case status >= http.StatusBadRequest:
		return fmt.Errorf("the MSK API failed %s with status %d (%s): check the ARN, and the health of AWS", action, status, errorCode(err))
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	return fmt.Errorf("no answer from the MSK API to %s (%s): check the path to it, and any AWS_ENDPOINT_URL", action, security.OneLine(err.Error()))
}

func errorCode(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return security.OneLine(refusal.ErrorCode())
	}
	return "no error code"
}

// markedCredentials keeps a refusal by STS from being taken for one by MSK.
type markedCredentials struct{ aws.CredentialsProvider }

type noCredentialsError struct{ error }

func (m markedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := m.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		return credentials, noCredentialsError{err}
	}
	return credentials, nil
}
