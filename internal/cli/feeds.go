package cli

import (
	"errors"
	"time"

	"tend/internal/daemon"
	"tend/internal/host/outbound"
	"tend/internal/observe/feeds"
)

type feedFlags struct {
	Metrics      string          `group:"Feeds" placeholder:"HOST:PORT" help:"Serve Prometheus metrics, /healthz and /readyz."`
	FeedBackfill time.Duration   `group:"Feeds" placeholder:"DURATION" help:"How much of the earlier history a new feed sends. Default: none."`
	Splunk       splunkFlags     `group:"Feeds" embed:"" prefix:"splunk-"`
	DogStatsD    dogStatsDFlags  `group:"Feeds" embed:"" prefix:"dogstatsd-"`
	CloudWatch   cloudWatchFlags `group:"Feeds" embed:"" prefix:"cloudwatch-"`
	Webhook      webhookFlags    `group:"Feeds" embed:"" prefix:"webhook-"`
}

type diffFlags struct {
	OmitDiffs bool `help:"Send only the names of the fields that changed."`
}

type splunkFlags struct {
	URL        string `placeholder:"URL" help:"Send the history to this HTTP Event Collector."`
	TokenFile  string `type:"path" placeholder:"FILE" help:"The collector's token."`
	Index      string `placeholder:"NAME" help:"Default: the token's."`
	Source     string `default:"tend" help:"The events' source."`
	Sourcetype string `default:"tend:event" help:"The events' source type."`
	diffFlags
	routeFlags
}

type dogStatsDFlags struct {
	Address  string        `placeholder:"ADDRESS" help:"Send events, metrics and service checks to this agent: HOST:PORT or unix:///PATH."`
	Tag      []string      `sep:"none" placeholder:"KEY:VALUE" help:"A tag for all of them. Repeats."`
	Interval time.Duration `default:"10s" help:"How often metrics and checks are sent."`
	diffFlags
}

type cloudWatchFlags struct {
	LogGroup  string        `placeholder:"NAME" help:"Send the history to this group in CloudWatch Logs."`
	LogStream string        `placeholder:"NAME" help:"Default: the node's name."`
	Namespace string        `placeholder:"NAME" help:"Send metrics to this namespace in CloudWatch."`
	Interval  time.Duration `default:"1m" help:"How often metrics are sent."`
	diffFlags
}

type webhookFlags struct {
	URL        string `placeholder:"URL" help:"POST each event of the history here."`
	SecretFile string `type:"path" placeholder:"FILE" help:"The key that signs each request."`
	TokenFile  string `type:"path" placeholder:"FILE" help:"A bearer token for each request."`
	diffFlags
	routeFlags
}

func (f *feedFlags) fill(_ *app, options *daemon.Options) error {
	if f.FeedBackfill < 0 {
		return errors.New("--feed-backfill must not be negative")
	}
	s, d, c, w := f.Splunk, f.DogStatsD, f.CloudWatch, f.Webhook
	options.Feeds = feeds.Options{
		Metrics: f.Metrics, Backfill: f.FeedBackfill,
		Splunk: feeds.SplunkOptions{
			URL: s.URL, TokenFile: s.TokenFile, Index: s.Index, Source: s.Source, SourceType: s.Sourcetype,
			OmitDiffs: s.OmitDiffs, Route: outbound.Route(s.routeFlags),
		},
		DogStatsD:  feeds.DogStatsDOptions{Address: d.Address, Tags: d.Tag, Interval: d.Interval, OmitDiffs: d.OmitDiffs},
		CloudWatch: feeds.CloudWatchOptions{LogGroup: c.LogGroup, LogStream: c.LogStream, OmitDiffs: c.OmitDiffs, Namespace: c.Namespace, Interval: c.Interval},
		Webhook:    feeds.WebhookOptions{URL: w.URL, SecretFile: w.SecretFile, TokenFile: w.TokenFile, OmitDiffs: w.OmitDiffs, Route: outbound.Route(w.routeFlags)},
	}
	return nil
}
