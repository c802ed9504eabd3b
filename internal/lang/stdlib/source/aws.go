package source

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tend/internal/host/awsconfig"
	"tend/internal/host/facts"
	"tend/internal/lang/builtin"
	"tend/internal/model/value"
)

// awsRetry is longer than retryInterval, since a whole fleet may be refused, and calls are billed.
const awsRetry = 30 * time.Second

// remote is part of a source that AWS answers.
type remote struct{ unwatched }

// Slow is for the network.
func (remote) Slow() {}

// EC2 is the facts of the instance.
type EC2 struct{ remote }

func (EC2) String() string { return "host.ec2" }

// Load asks the metadata service.
func (EC2) Load(ctx context.Context, host *builtin.Host) builtin.Reading {
	v, err := facts.EC2(ctx, host.AWS)
	if errors.Is(err, facts.ErrNone) {
		return reading(v, err)
	}
	return polled(host.AWS.Refresh(), v, err)
}

// Parameter is a parameter in SSM Parameter Store, as a secret.
type Parameter struct {
	remote
	Name string
}

func (p Parameter) String() string { return fmt.Sprintf("secret.ssm(%q)", p.Name) }

// Load fetches the parameter.
func (p Parameter) Load(ctx context.Context, host *builtin.Host) builtin.Reading {
	return awsSecret(p, host.AWS, func() (string, error) { return host.AWS.Parameter(ctx, p.Name) })
}

// ManagedSecret is a secret in Secrets Manager.
type ManagedSecret struct {
	remote
	ID, Stage string
}

// CurrentStage is the version of a ManagedSecret that is in use.
const CurrentStage = "AWSCURRENT"

func (m ManagedSecret) String() string {
	if m.Stage == CurrentStage {
		return fmt.Sprintf("secret.secrets_manager(%q)", m.ID)
	}
	return fmt.Sprintf("secret.secrets_manager(%q, stage = %q)", m.ID, m.Stage)
}

// Load fetches the secret.
func (m ManagedSecret) Load(ctx context.Context, host *builtin.Host) builtin.Reading {
	return awsSecret(m, host.AWS, func() (string, error) { return host.AWS.Secret(ctx, m.ID, m.Stage) })
}

func awsSecret(what fmt.Stringer, aws *awsconfig.Client, fetch func() (string, error)) builtin.Reading {
	if !aws.GivesSecrets() {
		// It is not absent: a default would then take the place of a secret that does exist.
		refusal := value.Unknownf(value.Unavailable, "%s is not read, since this node does not ask for secrets from AWS", what)
		refusal.Hint = "set --aws-secrets and --aws-credentials"
		return builtin.Reading{Value: refusal.Value()}
	}
	text, err := fetch()
	switch {
	case errors.Is(err, awsconfig.ErrNotFound):
		return builtin.Reading{Value: absent("AWS has nothing for %s", what), Again: aws.Refresh()}
	case err != nil:
		return builtin.Reading{Value: value.Unknownf(value.Unavailable, "cannot read %s: %v", what, err).Value(), Again: min(awsRetry, aws.Refresh())}
	}
	return builtin.Reading{Value: value.Str(text).Conceal(), Again: aws.Refresh()}
}
