package cloudwatch

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"rollcall/internal/connect/security"
	"rollcall/internal/testkit/sasltest"
	"rollcall/internal/testkit/testtool"
	"rollcall/test/cloudwatch/cloudwatchtest"
)

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("%v, want %q", err, phrase)
	}
}

func TestNamespaces(t *testing.T) {
	for text, valid := range map[string]bool{
		"Rollcall": true, "My Team/kafka-1_a.b#c:d": true, "AWSome": true, strings.Repeat("a", 255): true,
		"AWS/Kafka": false, ":a": false, "a\nb": false, "Köln": false, "a*": false, strings.Repeat("a", 256): false,
	} {
		if err := new(Namespace).UnmarshalText([]byte(text)); (err == nil) != valid {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestTheRegionIsTheClustersAndIsNeverGuessed(t *testing.T) {
	api := &cloudwatchtest.API{}
	sasltest.AWS(t, api)
	_, err := Open("Rollcall", "orders", "", security.Settings{})
	wantError(t, err, "set AWS_REGION")

	t.Setenv("AWS_REGION", "ap-south-1")
	for i, test := range []struct{ clusterRegion, want string }{{"", "ap-south-1"}, {"eu-west-1", "eu-west-1"}} {
		p, err := Open("Rollcall", "orders", test.clusterRegion, security.Settings{})
		testtool.Must(t, err)
		sent, err := p.Test(t.Context())
		testtool.Must(t, err)
		call := api.Calls()[i]
		if got := fmt.Sprint(call.Region, " ", call.Dimensions, " ", call.Values); got != test.want+" KafkaCluster=orders map[Test:1]" || !strings.Contains(sent, test.want) {
			t.Errorf("%+v: it sent %s, and said %q", test, got, sent)
		}
	}
	_, err = Open("Rollcall", "Köln", "", security.Settings{})
	wantError(t, err, "ASCII")
}

func TestItPublishesAsTheRoleOfTheLogin(t *testing.T) {
	api, services := &cloudwatchtest.API{}, http.NewServeMux()
	services.Handle("/service/", api)
	services.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.FormValue("RoleArn"), "/granted") {
			http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>", http.StatusForbidden)
			return
		}
		fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ASIAROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	})
	sasltest.AWS(t, services)
	testAs := func(role string) error {
		p, err := Open("Rollcall", "orders", "eu-west-1", security.Settings{AWSRoleARN: "arn:aws:iam::123456789012:role/" + role})
		testtool.Must(t, err)
		_, err = p.Test(t.Context())
		return err
	}
	wantError(t, testAs("other"), "no AWS credentials")
	testtool.Must(t, testAs("granted"))
	if calls := api.Calls(); len(calls) != 1 || calls[0].AccessKey != "ASIAROLE" {
		t.Errorf("got %+v", calls)
	}
}

func TestAFailureNamesItsCause(t *testing.T) {
	api := &cloudwatchtest.API{}
	p := New("Rollcall", "orders", api.Config())
	api.Fail(http.StatusForbidden, "AccessDenied")
	_, err := p.Test(t.Context())
	wantError(t, err, "it answered 403 AccessDenied: check the AWS credentials, and allow them cloudwatch:PutMetricData in namespace Rollcall")
	api.Fail(http.StatusBadRequest, "Throttling")
	_, err = p.Test(t.Context())
	if wantError(t, err, "it answered 400 Throttling"); api.Requests() != 2 {
		t.Errorf("the SDK tried again by itself: %d requests", api.Requests())
	}

	sasltest.AWS(t, api)
	t.Setenv("AWS_ENDPOINT_URL", "http://"+testtool.Addr(t))
	p, err = Open("Rollcall", "orders", "eu-west-1", security.Settings{})
	testtool.Must(t, err)
	_, err = p.Test(t.Context())
	wantError(t, err, "no answer in eu-west-1 (connect: connection refused)")
}
