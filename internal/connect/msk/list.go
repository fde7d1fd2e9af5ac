package msk

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kafka"
	"github.com/aws/aws-sdk-go-v2/service/kafka/types"
)

const listClusters = "ListClustersV2"

// A Cluster is one entry in a region's list.
type Cluster struct {
	ARN     ARN
	Created time.Time
	Tags    map[string]string
}

// A Lister lists the clusters of one account and region.
type Lister struct {
	list call[kafka.ListClustersV2Input, kafka.ListClustersV2Output]
}

// NewLister calls nobody.
func NewLister(region string, cfg aws.Config) Lister {
	return Lister{newClient(region, cfg).ListClustersV2}
}

// List gives every cluster that should have brokers, or else an error: never a part of the list.
func (l Lister) List(ctx context.Context) (clusters []Cluster, err error) {
	in := &kafka.ListClustersV2Input{MaxResults: aws.Int32(perPage)}
	for range maxPages {
		page, err := l.list(ctx, in)
		if err != nil {
			return nil, explain(listClusters, err)
		}
		for _, c := range page.ClusterInfoList {
			if hasBrokers(c) {
				clusters = append(clusters, Cluster{ARN(aws.ToString(c.ClusterArn)), aws.ToTime(c.CreationTime), c.Tags})
			}
		}
		if in.NextToken = page.NextToken; aws.ToString(in.NextToken) == "" {
			return clusters, nil
		}
	}
	return nil, explain(listClusters, fmt.Errorf("its list has more than %d pages", maxPages))
}

// hasBrokers is true in FAILED, and in a state that is new to us: if such a cluster is down, it must page.
func hasBrokers(c types.Cluster) bool {
	return c.ClusterType != types.ClusterTypeServerless && c.State != types.ClusterStateCreating && c.State != types.ClusterStateDeleting
}
