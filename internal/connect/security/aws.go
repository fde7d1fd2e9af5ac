package security

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
)

const (
	// A session ends with its credentials, and MSK refuses one that would be short.
	awsRefreshEarly = 5 * time.Minute
	// The SDK's own session names change, and with them the principal.
	awsSessionName = "rollcall"
	// awsFallbackRegion serves STS where nothing names a region.
	awsFallbackRegion = "us-east-1"
)

// AWSConfig gives the MSK API the identity that AWS_MSK_IAM would use.
func (s Settings) AWSConfig(defaultRegion string) (aws.Config, error) {
	r, err := readRecipe(s)
	if err != nil {
		return aws.Config{}, err
	}
	return r.aws.load(defaultRegion)
}

// load follows the SDK's credential chain. It reads files, and calls nobody.
func (r awsRecipe) load(defaultRegion string) (aws.Config, error) {
	if r.role != "" && (!arn.IsARN(r.role) || !strings.Contains(r.role, ":role/")) {
		return aws.Config{}, errors.New("ROLLCALL_AWS_ROLE_ARN or awsRoleArn takes an ARN such as arn:aws:iam::123456789012:role/rollcall")
	}
	session := cmp.Or(r.sessionName, awsSessionName)
	early := func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = awsRefreshEarly }
	named := func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = cmp.Or(o.RoleSessionName, session) }
	cfg, err := config.LoadDefaultConfig(context.Background(),
		config.WithRegion(r.region),
		config.WithDefaultRegion(cmp.Or(defaultRegion, awsFallbackRegion)),
		config.WithSharedConfigProfile(r.profile),
		config.WithLogger(logging.Nop{}),
		config.WithCredentialsCacheOptions(early),
		config.WithAssumeRoleCredentialOptions(named),
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, session)
		}))
	if err != nil {
		return aws.Config{}, fmt.Errorf("the AWS configuration: %w", err)
	}
	if r.role != "" {
		hour := func(o *stscreds.AssumeRoleOptions) { o.Duration = time.Hour } // every role allows that long
		external := func(o *stscreds.AssumeRoleOptions) {
			if r.externalID != "" {
				o.ExternalID = &r.externalID
			}
		}
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), r.role, named, hour, external), early)
	}
	return cfg, nil
}
