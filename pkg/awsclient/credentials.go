package awsclient

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
)

const codeNoCredentials = "NoCredentials"

// ownErrors gives a failure to get credentials a code of its own. Otherwise what STS or the Pod Identity agent said,
// such as AccessDenied, would pass for the verdict of a service that was never called.
type ownErrors struct{ aws.CredentialsProvider }

func (p ownErrors) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := p.CredentialsProvider.Retrieve(ctx)
	if err != nil && ctx.Err() == nil {
		err = &smithy.GenericAPIError{Code: codeNoCredentials, Message: err.Error()}
	}
	return credentials, err
}
