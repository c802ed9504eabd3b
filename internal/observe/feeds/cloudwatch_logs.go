package feeds

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tend/internal/host/awsconfig"
)

// The limits of PutLogEvents. Its 10,000 events are more than a page.
const (
	largestLogBatch  = 1 << 20
	logEventOverhead = 26
	longestLogSpan   = 24 * time.Hour
)

type cloudWatchLogs struct {
	aws    *awsconfig.Client
	stream logStream
}

type logStream struct {
	Group  string `json:"logGroupName"`
	Stream string `json:"logStreamName,omitempty"`
}

type logEvent struct {
	Timestamp int64  `json:"timestamp"`
	Message   string `json:"message"`
}

// rejection names the events that a successful call has dropped for their time.
type rejection struct {
	// TooOldEnd is exclusive. AWS does not say whether ExpiredEnd is, so it is taken not to be.
	TooOldEnd   *int `json:"tooOldLogEventEndIndex"`
	ExpiredEnd  *int `json:"expiredLogEventEndIndex"`
	TooNewStart *int `json:"tooNewLogEventStartIndex"`
}

func (r rejection) covers(index int) bool {
	return r.TooOldEnd != nil && index < *r.TooOldEnd || r.ExpiredEnd != nil && index <= *r.ExpiredEnd || r.TooNewStart != nil && index >= *r.TooNewStart
}

func logBatch(records []record) (batch []logEvent, err error) {
	size := 0
	for i, r := range records {
		message, err := encode(r)
		if err != nil {
			return nil, refuse(len(records), err)
		}
		event := logEvent{r.Time.UnixMilli(), string(message)}
		if size += len(message) + logEventOverhead; size > largestLogBatch {
			if i == 0 {
				return nil, refuse(1, errors.New("it is larger than 1 MB"))
			}
			break
		}
		if i > 0 && (event.Timestamp < batch[i-1].Timestamp || event.Timestamp-batch[0].Timestamp >= longestLogSpan.Milliseconds()) {
			break
		}
		batch = append(batch, event)
	}
	return batch, nil
}

func (c *cloudWatchLogs) send(ctx context.Context, records []record) (int, error) {
	batch, err := logBatch(records)
	if err != nil {
		return 0, err
	}
	late, err := c.put(ctx, batch)
	if err == nil && len(late) > 0 {
		// Their messages still give their real time.
		for i := range late {
			late[i].Timestamp = time.Now().UnixMilli()
		}
		if late, err = c.put(ctx, late); err == nil && len(late) > 0 {
			err = errors.New("CloudWatch drops events that are dated now; check this host's clock")
		}
	}
	switch {
	case awsconfig.HasCode(err, "InvalidParameterException"):
		return 0, refuse(len(batch), err)
	case err != nil:
		return 0, err
	}
	return len(batch), nil
}

// put gives the events that were dropped for their time.
func (c *cloudWatchLogs) put(ctx context.Context, batch []logEvent) (dropped []logEvent, err error) {
	type output struct {
		Rejected rejection `json:"rejectedLogEventsInfo"`
	}
	input := struct {
		logStream
		Events []logEvent `json:"logEvents"`
	}{c.stream, batch}
	answer, err := awsconfig.Call[output](ctx, c.aws, awsconfig.Logs, "PutLogEvents", input)
	if awsconfig.HasCode(err, "ResourceNotFoundException") {
		if err = c.create(ctx); err == nil {
			answer, err = awsconfig.Call[output](ctx, c.aws, awsconfig.Logs, "PutLogEvents", input)
		}
	}
	for i, event := range batch {
		if answer.Rejected.covers(i) {
			dropped = append(dropped, event)
		}
	}
	return dropped, err
}

// create tries the stream first, since many roles may not create a group.
func (c *cloudWatchLogs) create(ctx context.Context) error {
	create := func(operation string, what logStream) error {
		_, err := awsconfig.Call[struct{}](ctx, c.aws, awsconfig.Logs, operation, what)
		if err == nil || awsconfig.HasCode(err, "ResourceAlreadyExistsException") {
			return nil
		}
		return fmt.Errorf("%s: %w", operation, err)
	}
	err := create("CreateLogStream", c.stream)
	if awsconfig.HasCode(err, "ResourceNotFoundException") {
		if err = create("CreateLogGroup", logStream{Group: c.stream.Group}); err == nil {
			err = create("CreateLogStream", c.stream)
		}
	}
	return err
}
