package awsconfig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"tend/internal/host/outbound"
)

// Instance is what EC2 says of this machine.
type Instance struct {
	imds.InstanceIdentityDocument
	// PublicIP is empty if it has none.
	PublicIP string
	// Tags is empty unless the instance allows tags in its metadata.
	Tags map[string]string
}

// Instance asks IMDSv2. It is for a client that GivesFacts.
func (c *Client) Instance(ctx context.Context) (instance Instance, err error) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	if instance.InstanceIdentityDocument, err = c.identity(ctx); err != nil {
		return instance, err
	}
	if instance.PublicIP, err = c.optionalMetadata(ctx, "public-ipv4"); err != nil {
		return instance, err
	}
	keys, err := c.optionalMetadata(ctx, "tags/instance")
	instance.Tags = map[string]string{}
	for key := range strings.FieldsSeq(keys) {
		if instance.Tags[key], err = c.optionalMetadata(ctx, "tags/instance/"+key); err != nil {
			break
		}
	}
	return instance, err
}

func (c *Client) identity(ctx context.Context) (imds.InstanceIdentityDocument, error) {
	answer, err := c.metadata.GetInstanceIdentityDocument(ctx, nil)
	if err == nil && (answer.InstanceID == "" || answer.Region == "") {
		err = errors.New("the identity document names no instance")
	}
	if err != nil {
		return imds.InstanceIdentityDocument{}, metadataError(err)
	}
	return answer.InstanceIdentityDocument, nil
}

func (c *Client) optionalMetadata(ctx context.Context, path string) (string, error) {
	answer, err := c.metadata.GetMetadata(ctx, &imds.GetMetadataInput{Path: path})
	if isMissing(err) {
		return "", nil
	} else if err != nil {
		return "", metadataError(err)
	}
	defer answer.Content.Close()
	content, err := io.ReadAll(answer.Content)
	return string(content), metadataError(err)
}

func isMissing(err error) bool {
	failure, ok := errors.AsType[*smithyhttp.ResponseError](err)
	return ok && failure.HTTPStatusCode() == http.StatusNotFound
}

// metadataError drops the SDK's wrappers, and the bodies that they quote.
func metadataError(err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failure.HTTPStatusCode() >= http.StatusMultipleChoices {
		return fmt.Errorf("the instance metadata service answers %s", outbound.Answer{Status: failure.HTTPStatusCode()})
	}
	// The SDK gives the cause of a failure to get a token only as text.
	_, noToken, _ := strings.Cut(err.Error(), "getToken, ")
	if errors.Is(err, context.DeadlineExceeded) || strings.Contains(noToken, context.DeadlineExceeded.Error()) {
		return errors.New("the instance metadata service does not answer; in a container, the instance's hop limit must be 2")
	}
	if noToken != "" {
		return fmt.Errorf("the instance metadata service gives no IMDSv2 token: %s", outbound.Excerpt(noToken))
	}
	return fmt.Errorf("the instance metadata service cannot be read: %s", outbound.Excerpt(outbound.Cause(err).Error()))
}
