package mskmock

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A Listed is a cluster that ListClustersV2 gives, in the region of its ARN. It is described as the mock's own cluster is.
type Listed struct {
	ARN string `json:"clusterArn"`
	// State is ACTIVE, and Type PROVISIONED, unless they are set.
	State     string            `json:"state"`
	Type      string            `json:"clusterType"`
	Created   time.Time         `json:"creationTime"`
	Tags      map[string]string `json:"tags"`
	Bootstrap map[string]string `json:"-"`
}

// ARNOf makes up a cluster's ARN.
func ARNOf(region, name string) string {
	return "arn:aws:kafka:" + region + ":123456789012:cluster/" + name + "/5f2c8a1e-2"
}

// SetList replaces the clusters that are listed, of which there are at first none.
func (a *API) SetList(clusters ...Listed) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.listed = slices.Clone(clusters)
}

func (a *API) find(arn string) *Listed {
	if i := slices.IndexFunc(a.listed, func(c Listed) bool { return c.ARN == arn }); i >= 0 {
		return &a.listed[i]
	}
	return nil
}

func (a *API) listClusters(r *http.Request) any {
	var inRegion []Listed
	for _, c := range a.listed {
		if c.State, c.Type = cmp.Or(c.State, "ACTIVE"), cmp.Or(c.Type, "PROVISIONED"); signedFor(r, c.ARN) {
			inRegion = append(inRegion, c)
		}
	}
	return paged(r, "clusterInfoList", inRegion)
}

func signedFor(r *http.Request, arn string) bool {
	region := strings.Split(arn, ":")[3]
	return strings.Contains(r.Header.Get("Authorization"), "/"+region+"/kafka/aws4_request")
}
