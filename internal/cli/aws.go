package cli

import (
	"time"

	"tend/internal/host/awsconfig"
	"tend/internal/host/outbound"
)

// awsFlags say what a node asks of AWS. With none of them, it asks nothing.
type awsFlags struct {
	Facts       bool              `help:"Read host.ec2 from the instance metadata service."`
	Secrets     bool              `help:"Let programs read secrets from SSM Parameter Store and Secrets Manager."`
	Refresh     time.Duration     `default:"5m" help:"How often the daemon reads those facts and secrets again."`
	Credentials string            `placeholder:"SOURCE" help:"Where credentials come from: instance, environment, file:PATH or process:COMMAND."`
	Profile     string            `placeholder:"NAME" help:"The section of a credentials file. Default: default."`
	Region      string            `placeholder:"REGION" help:"Default: AWS_REGION, or the instance's if its metadata is asked for."`
	Endpoint    map[string]string `mapsep:"none" placeholder:"SERVICE=URL" help:"Another address for imds, ssm, secretsmanager, logs or monitoring. Repeats."`
	routeFlags
}

func (f *awsFlags) client() (*awsconfig.Client, error) {
	return awsconfig.New(awsconfig.Settings{
		Facts: f.Facts, Secrets: f.Secrets, Refresh: f.Refresh, Credentials: f.Credentials, Profile: f.Profile,
		Region: f.Region, Endpoints: f.Endpoint, Route: outbound.Route(f.routeFlags),
	})
}

// routeFlags say how a server is reached.
type routeFlags struct {
	CA    string `name:"ca" type:"path" placeholder:"FILE" help:"PEM certificates to trust, in place of the system's."`
	Proxy string `placeholder:"URL" help:"A proxy, or none. Default: from HTTPS_PROXY, HTTP_PROXY and NO_PROXY."`
}
