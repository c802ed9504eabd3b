// Package awsconfig reaches AWS, as far as the node's settings ask for it.
//
// It uses the SDK's signer, retryer, credentials and IMDS client. The SDK's service
// clients build their schemas at every start, and its default chains end at a
// metadata address that nobody asked for, so neither is linked.
package awsconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"tend/internal/host/outbound"
)

// Service is the name that a service has in its endpoint.
type Service string

// The services.
const (
	IMDS           Service = "imds"
	SSM            Service = "ssm"
	SecretsManager Service = "secretsmanager"
	Logs           Service = "logs"
	Monitoring     Service = "monitoring"
)

const defaultIMDS = "http://169.254.169.254"

// Settings is what the operator has asked for.
type Settings struct {
	// Facts and Secrets let programs read the instance's facts, and secrets.
	Facts, Secrets bool
	// Refresh is how often those are read again.
	Refresh time.Duration
	// Credentials is "instance", "environment", "file:PATH" or "process:COMMAND". Profile is for a file.
	Credentials, Profile string
	Region               string
	// Endpoints has URLs, by Service.
	Endpoints map[string]string
	outbound.Route
}

// Client is safe for concurrent use. A nil one stands for a node that has asked for nothing.
type Client struct {
	settings Settings
	http     *http.Client
	retryer  aws.Retryer
	// credentials and metadata are nil unless they were asked for.
	credentials aws.CredentialsProvider
	metadata    *imds.Client

	mu      sync.Mutex
	region  string
	outages map[Service]outage
}

// New checks the settings, and contacts nothing. It gives nil if they ask for nothing.
func New(settings Settings) (*Client, error) {
	if !settings.Facts && !settings.Secrets && settings.Credentials == "" {
		return nil, nil
	}
	services, err := settings.Client()
	if err != nil {
		return nil, fmt.Errorf("AWS: %w", err)
	}
	// A proxy would give its own instance's credentials.
	direct, err := outbound.Route{Proxy: outbound.NoProxy}.Client()
	if err != nil {
		return nil, err
	}
	return newClient(settings, services, direct)
}

func newClient(settings Settings, services, direct *http.Client) (c *Client, err error) {
	c = &Client{
		settings: settings, http: services, outages: map[Service]outage{},
		retryer: retry.NewStandard(func(o *retry.StandardOptions) { o.MaxBackoff = time.Second }),
		region:  cmp.Or(settings.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	}
	if settings.Facts || settings.Credentials == fromInstance {
		c.metadata = imds.New(imds.Options{
			Endpoint: cmp.Or(settings.Endpoints[string(IMDS)], defaultIMDS), HTTPClient: direct, EnableFallback: aws.FalseTernary,
		})
	}
	if c.credentials, err = c.credentialSource(); err != nil {
		return nil, err
	}
	return c, c.validate()
}

func (c *Client) validate() error {
	for _, name := range slices.Sorted(maps.Keys(c.settings.Endpoints)) {
		if !slices.Contains([]Service{IMDS, SSM, SecretsManager, Logs, Monitoring}, Service(name)) {
			return fmt.Errorf("--aws-endpoint: no service is named %q; choose from imds, ssm, secretsmanager, logs and monitoring", name)
		}
		if _, err := outbound.ParseURL(c.settings.Endpoints[name]); err != nil {
			return fmt.Errorf("--aws-endpoint %s: %w", name, err)
		}
	}
	switch {
	case c.settings.Refresh < time.Second:
		return errors.New("--aws-refresh must be at least 1s")
	case c.settings.Secrets && c.credentials == nil:
		return fmt.Errorf("--aws-secrets %w", ErrNoCredentials)
	case c.region == "" && c.metadata == nil:
		return errors.New("AWS needs a region: set --aws-region")
	}
	return checkRegion(c.region)
}

// checkRegion keeps a region from changing more of a host name than its own part.
func checkRegion(region string) error {
	if strings.Trim(region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return fmt.Errorf("%q is not an AWS region, such as eu-west-1", region)
	}
	return nil
}

// GivesFacts reports whether programs may read the instance's facts.
func (c *Client) GivesFacts() bool { return c != nil && c.settings.Facts }

// GivesSecrets reports whether programs may read secrets.
func (c *Client) GivesSecrets() bool { return c != nil && c.settings.Secrets }

// Signs reports whether there are credentials to call services with.
func (c *Client) Signs() bool { return c != nil && c.credentials != nil }

// Refresh is how often facts and secrets are to be read again.
func (c *Client) Refresh() time.Duration { return c.settings.Refresh }

func (c *Client) findRegion(ctx context.Context) (string, error) {
	c.mu.Lock()
	region := c.region
	c.mu.Unlock()
	if region != "" {
		return region, nil
	}
	identity, err := c.identity(ctx)
	if err == nil {
		err = checkRegion(identity.Region)
	}
	if err != nil {
		return "", fmt.Errorf("--aws-region is not set, and %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.region = identity.Region
	return c.region, nil
}

func (c *Client) endpoint(service Service, region string) string {
	domain := "amazonaws.com"
	switch partition, _, _ := strings.Cut(region, "-"); partition {
	case "cn":
		domain = "amazonaws.com.cn"
	case "eusc":
		domain = "amazonaws.eu"
	}
	return cmp.Or(c.settings.Endpoints[string(service)], fmt.Sprintf("https://%s.%s.%s/", service, region, domain))
}
