package feeds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"tend/internal/host/awsconfig"
	"tend/internal/model/report"
)

const (
	mostDataInRequest = 1000
	// longestBacklog is how old a point may get while it waits in memory.
	longestBacklog = 24 * time.Hour
	mostDataKept   = 20_000
)

// CloudWatchOptions ask for events if LogGroup is set, and for metrics if Namespace is.
type CloudWatchOptions struct {
	LogGroup, LogStream string
	OmitDiffs           bool
	Namespace           string
	Interval            time.Duration
}

func (o CloudWatchOptions) add(s *Set) error {
	if o.LogGroup == "" && o.LogStream == "" && o.Namespace == "" {
		return nil
	}
	if err := o.validate(); err != nil {
		return err
	}
	if !s.node.AWS.Signs() {
		return fmt.Errorf("CloudWatch %w", awsconfig.ErrNoCredentials)
	}
	if o.LogGroup != "" {
		stream := cmp.Or(o.LogStream, strings.NewReplacer(":", "_", "*", "_").Replace(s.node.Name))
		s.addPump("cloudwatch-logs", &cloudWatchLogs{s.node.AWS, logStream{o.LogGroup, stream}}, o.OmitDiffs)
	}
	if o.Namespace != "" {
		metrics := &cloudWatchMetrics{aws: s.node.AWS, namespace: o.Namespace, node: s.node.Name}
		s.addPusher("cloudwatch-metrics", o.Interval, metrics.push)
	}
	return nil
}

func (o CloudWatchOptions) validate() error {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789._-/#"
	switch {
	case o.LogGroup == "" && o.LogStream != "":
		return errors.New("--cloudwatch-log-stream needs --cloudwatch-log-group")
	case len(o.LogGroup) > 512 || strings.Trim(strings.ToLower(o.LogGroup), allowed) != "":
		return errors.New("--cloudwatch-log-group takes up to 512 letters, digits and . _ - / #")
	case len(o.LogStream) > 512 || strings.ContainsAny(o.LogStream, ":*"):
		return errors.New("--cloudwatch-log-stream takes up to 512 characters, and no : or *")
	case len(o.Namespace) > 255 || strings.Trim(strings.ToLower(o.Namespace), allowed+" ") != "" || strings.HasPrefix(o.Namespace, "AWS/"):
		return errors.New("--cloudwatch-namespace takes up to 255 letters, digits and . _ - / #, and must not start with AWS/")
	case o.Namespace != "" && o.Interval <= 0:
		return errors.New("--cloudwatch-interval must be more than 0")
	}
	return nil
}

// cloudWatchMetrics sends only a few, since each is billed for each node.
type cloudWatchMetrics struct {
	aws             *awsconfig.Client
	namespace, node string
	// repairs and failures are the totals at the last reading.
	repairs, failures uint64
	backlog           []datum
}

type datum struct {
	MetricName, Unit string
	Dimensions       []dimension
	Timestamp        int64
	Value            float64
}

type dimension struct{ Name, Value string }

func (c *cloudWatchMetrics) push(ctx context.Context, now reading) error {
	c.note(now)
	for len(c.backlog) > mostDataKept || time.Since(time.Unix(c.backlog[0].Timestamp, 0)) > longestBacklog {
		c.backlog = c.backlog[1:]
	}
	type input struct {
		Namespace  string
		MetricData []datum
	}
	for len(c.backlog) > 0 {
		batch := c.backlog[:min(len(c.backlog), mostDataInRequest)]
		_, err := awsconfig.Call[struct{}](ctx, c.aws, awsconfig.Monitoring, "PutMetricData", input{c.namespace, batch})
		// One bad point fails its whole batch, and would do so for ever.
		if err == nil || awsconfig.HasCode(err, "InvalidParameterValue", "InvalidParameterValueException") {
			c.backlog = c.backlog[len(batch):]
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cloudWatchMetrics) note(now reading) {
	at := time.Now().Unix()
	add := func(name string, v float64) {
		c.backlog = append(c.backlog, datum{name, "Count", []dimension{{"Node", c.node}}, at, v})
	}
	repairs, failures := now.runsTo(report.Repaired), now.runsTo(report.Failed)
	add("EngineUp", truth(now.answers))
	add("Repairs", float64(repairs-c.repairs))
	add("Failures", float64(failures-c.failures))
	if c.repairs, c.failures = repairs, failures; now.answers {
		add("Converged", truth(now.Converged))
		add("FailedResources", float64(now.Summary.Failed))
		add("DriftedResources", float64(now.Summary.Drifted))
		add("Holds", float64(now.Holds))
	}
}
