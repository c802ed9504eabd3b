package awsconfig

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	readLimit = 5 * time.Second
	// outageMemory is how long other reads fail at once after a service was out of reach.
	// So an outage delays a start or a reload by one readLimit, and not by one for each secret.
	outageMemory = 10 * time.Second
)

// ErrNotFound is for a secret that definitely does not exist.
var ErrNotFound = errors.New("no such secret")

type outage struct {
	until time.Time
	err   error
}

// Parameter gives the decrypted value of an SSM parameter.
func (c *Client) Parameter(ctx context.Context, name string) (string, error) {
	type input struct {
		Name           string
		WithDecryption bool
	}
	type output struct{ Parameter struct{ Value *string } }
	answer, err := read[output](ctx, c, SSM, "GetParameter", input{name, true})
	switch {
	case HasCode(err, "ParameterNotFound", "ParameterVersionNotFound"):
		return "", ErrNotFound
	case err != nil:
		return "", err
	case answer.Parameter.Value == nil:
		return "", errors.New("the answer has no value")
	}
	return *answer.Parameter.Value, nil
}

// Secret gives the text or the bytes of a secret in Secrets Manager.
func (c *Client) Secret(ctx context.Context, id, stage string) (string, error) {
	type input struct {
		ID           string `json:"SecretId"`
		VersionStage string
	}
	type output struct {
		SecretString *string
		SecretBinary []byte
	}
	answer, err := read[output](ctx, c, SecretsManager, "GetSecretValue", input{id, stage})
	switch {
	case HasCode(err, "ResourceNotFoundException"):
		return "", ErrNotFound
	case err != nil:
		return "", err
	case answer.SecretString != nil:
		return *answer.SecretString, nil
	case answer.SecretBinary == nil:
		return "", errors.New("the answer has no value")
	}
	return string(answer.SecretBinary), nil
}

// read is Call for what an evaluation waits for.
func read[Output, Input any](ctx context.Context, c *Client, service Service, operation string, input Input) (output Output, err error) {
	c.mu.Lock()
	last := c.outages[service]
	c.mu.Unlock()
	if time.Now().Before(last.until) {
		return output, last.err
	}
	limited, cancel := context.WithTimeoutCause(ctx, readLimit, fmt.Errorf("no answer in %s", readLimit))
	defer cancel()
	output, err = Call[Output](limited, c, service, operation, input)
	if err != nil && ctx.Err() == nil && (limited.Err() != nil || c.retryer.IsErrorRetryable(err)) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.outages[service] = outage{time.Now().Add(min(outageMemory, c.settings.Refresh)), err}
	}
	return output, err
}
