package awsconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"

	"tend/internal/host/watch"
)

const (
	fromInstance = "instance"
	sources      = "instance, environment, file:PATH or process:COMMAND"
	// renewalMargin keeps credentials from running out between signing and arrival.
	renewalMargin = time.Minute
)

// ErrNoCredentials ends a sentence about a setting that needs them.
var ErrNoCredentials = errors.New("needs --aws-credentials: " + sources)

func (c *Client) credentialSource() (aws.CredentialsProvider, error) {
	switch source, argument, _ := strings.Cut(c.settings.Credentials, ":"); {
	case c.settings.Credentials == "":
		return nil, nil
	case c.settings.Credentials == fromInstance:
		return cached(c.instanceCredentials), nil
	case c.settings.Credentials == "environment":
		return aws.CredentialsProviderFunc(environmentCredentials), nil
	case source == "file" && strings.HasPrefix(argument, "~"):
		return nil, errors.New("--aws-credentials: ~ is not expanded; give the file's whole path")
	case source == "file" && argument != "":
		path, err := filepath.Abs(argument)
		return credentialsFile{path, cmp.Or(c.settings.Profile, "default")}, err
	case source == "process" && argument != "":
		return cached(credentialsProcess(argument).retrieve), nil
	}
	return nil, errors.New("--aws-credentials must be " + sources)
}

func cached(retrieve aws.CredentialsProviderFunc) aws.CredentialsProvider {
	return aws.NewCredentialsCache(retrieve, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewalMargin })
}

func (c *Client) instanceCredentials(ctx context.Context) (aws.Credentials, error) {
	credentials, err := ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = c.metadata }).Retrieve(ctx)
	if isMissing(err) {
		return credentials, errors.New("the instance has no IAM role")
	}
	return credentials, metadataError(err)
}

func environmentCredentials(context.Context) (aws.Credentials, error) {
	credentials := aws.Credentials{
		AccessKeyID: os.Getenv("AWS_ACCESS_KEY_ID"), SecretAccessKey: os.Getenv("AWS_SECRET_ACCESS_KEY"), SessionToken: os.Getenv("AWS_SESSION_TOKEN"),
	}
	if !credentials.HasKeys() {
		return credentials, errors.New("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY are not both set")
	}
	return credentials, nil
}

// credentialsFile is in the form of ~/.aws/credentials. It is read for each call, so that it can be replaced.
type credentialsFile struct{ path, profile string }

func (f credentialsFile) Retrieve(context.Context) (aws.Credentials, error) {
	content, err := watch.ReadSettled(f.path, 1<<20)
	if err != nil {
		return aws.Credentials{}, err
	}
	var section string
	keys := map[string]string{}
	for line := range strings.Lines(string(content)) {
		if header, isHeader := strings.CutPrefix(strings.TrimSpace(line), "["); isHeader {
			header, _, _ = strings.Cut(header, "]")
			section = strings.TrimSpace(header)
		} else if key, text, _ := strings.Cut(line, "="); section == f.profile {
			keys[strings.ToLower(strings.TrimSpace(key))] = strings.TrimSpace(text)
		}
	}
	credentials := aws.Credentials{AccessKeyID: keys["aws_access_key_id"], SecretAccessKey: keys["aws_secret_access_key"], SessionToken: keys["aws_session_token"]}
	if !credentials.HasKeys() {
		return credentials, fmt.Errorf("%s has no aws_access_key_id and aws_secret_access_key under [%s]", f.path, f.profile)
	}
	return credentials, nil
}

// credentialsProcess is a shell command that prints what the SDK expects of a credential_process.
type credentialsProcess string

// NewCommand leaves out the SDK's link to tend's standard error, which is the log.
func (p credentialsProcess) NewCommand(ctx context.Context) (*exec.Cmd, error) {
	command := exec.CommandContext(ctx, "/bin/sh", "-c", string(p))
	command.WaitDelay = time.Second
	return command, nil
}

// retrieve drops the SDK's errors, which quote what the command printed.
func (p credentialsProcess) retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := processcreds.NewProviderCommand(p).Retrieve(ctx)
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return credentials, fmt.Errorf("the command for credentials ended with %w; to see why, run it by hand", exit)
	} else if err != nil {
		return credentials, errors.New(`the command for credentials did not print JSON with "Version": 1, "AccessKeyId" and "SecretAccessKey"`)
	}
	return credentials, nil
}
