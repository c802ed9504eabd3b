package feeds

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"tend/internal/base/routine"
	"tend/internal/host/outbound"
)

const (
	collectorPath = "/services/collector"
	// largestHECBatch suits the limit of old versions of Splunk.
	largestHECBatch = 1_000_000
	// mostAckFaults is how many questions about a batch may fail before it is sent again.
	mostAckFaults = 3
)

// SplunkOptions ask for a feed to an HTTP Event Collector, if URL is set.
type SplunkOptions struct {
	URL, TokenFile            string
	Index, Source, SourceType string
	OmitDiffs                 bool
	outbound.Route
}

type splunk struct {
	SplunkOptions
	collector *url.URL
	client    *http.Client
	channel   string
	pace      *pace
}

func (o SplunkOptions) add(s *Set) error {
	switch {
	case o.URL == "" && o.TokenFile == "":
		return nil
	case o.URL == "" || o.TokenFile == "":
		return errors.New("--splunk-url and --splunk-token-file go together")
	}
	collector, err := outbound.ParseURL(o.URL)
	if err != nil {
		return fmt.Errorf("--splunk-url: %w", err)
	}
	prefix, _, _ := strings.Cut(collector.Path, collectorPath)
	collector.Path, collector.RawPath = strings.TrimSuffix(prefix, "/")+collectorPath, ""
	client, err := o.Client()
	if err != nil {
		return fmt.Errorf("the splunk feed: %w", err)
	}
	// A load balancer's cookie leads the question about a batch to the indexer that took it.
	if client.Jar, err = cookiejar.New(nil); err != nil {
		return err
	}
	s.hangUps = append(s.hangUps, client.CloseIdleConnections)
	s.addPump("splunk", &splunk{o, collector, client, newGUID(), s.pace}, o.OmitDiffs)
	return nil
}

func newGUID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

type hecEvent struct {
	Time       float64 `json:"time"`
	Host       string  `json:"host"`
	Source     string  `json:"source,omitempty"`
	SourceType string  `json:"sourcetype,omitempty"`
	Index      string  `json:"index,omitempty"`
	Event      record  `json:"event"`
}

type hecReply struct {
	Code    *int            `json:"code"`
	Text    string          `json:"text"`
	Invalid *int            `json:"invalid-event-number"`
	AckID   *int64          `json:"ackId"`
	Acks    map[string]bool `json:"acks"`
}

// blamesEvent is for bad format, no event, a blank event, and bad fields.
func (r hecReply) blamesEvent() bool { return slices.Contains([]int{6, 12, 13, 15}, *r.Code) }

func (s *splunk) batch(records []record) (body []byte, count int, err error) {
	for _, r := range records {
		line, err := encode(hecEvent{float64(r.Time.UnixMilli()) / 1000, r.Node, s.Source, s.SourceType, s.Index, r})
		if err != nil {
			return nil, 0, refuse(len(records), err)
		}
		if count > 0 && len(body)+len(line) >= largestHECBatch {
			break
		}
		body, count = append(append(body, line...), '\n'), count+1
	}
	return body, count, nil
}

func (s *splunk) send(ctx context.Context, records []record) (int, error) {
	body, count, err := s.batch(records)
	if err != nil {
		return 0, err
	}
	token, err := outbound.ReadToken(s.TokenFile)
	if err != nil {
		return 0, err
	}
	answer, reply, err := s.post(ctx, "event", token, body)
	switch {
	case err != nil:
		return 0, unanswered(err, count)
	case answer.OK() && reply.Code == nil:
		return 0, fmt.Errorf("%s answers, but not as an HTTP Event Collector does", s.collector.Host)
	case answer.OK():
		if err := s.awaitAck(ctx, token, reply.AckID); err != nil {
			return 0, err
		}
		return count, nil
	case reply.Code == nil || answer.Status == http.StatusRequestEntityTooLarge:
		return 0, failure(answer, count, token)
	}
	err = fmt.Errorf("%s: %s (code %d)", answer, outbound.Excerpt(reply.Text, token), *reply.Code)
	switch {
	case !reply.blamesEvent():
		return 0, &busyError{err, retryAfter(answer)}
	case reply.Invalid == nil || *reply.Invalid < 0 || *reply.Invalid >= count:
		return 0, refuse(count, err)
	}
	// The collector has taken the events before the one that it names.
	if *reply.Invalid > 0 {
		if err := s.awaitAck(ctx, token, reply.AckID); err != nil {
			return 0, err
		}
	}
	return *reply.Invalid, refuse(1, err)
}

// awaitAck waits until a batch is indexed. A token without acknowledgment gives no id, and nothing to wait for.
func (s *splunk) awaitAck(ctx context.Context, token string, id *int64) error {
	if id == nil {
		return nil
	}
	question, deadline, faults := fmt.Appendf(nil, `{"acks":[%d]}`, *id), time.Now().Add(s.pace.ack), 0
	for pause := s.pace.linger / 2; time.Now().Before(deadline) && routine.Sleep(ctx, pause); pause = min(2*pause, s.pace.longestRetry/3) {
		answer, reply, err := s.post(ctx, "ack", token, question)
		if err == nil && !answer.OK() {
			err = fmt.Errorf("%s: %s", answer, outbound.Excerpt(reply.Text, token))
		}
		if err == nil && reply.Acks[strconv.FormatInt(*id, 10)] {
			return nil
		} else if err != nil {
			if faults++; faults == mostAckFaults {
				return fmt.Errorf("cannot ask whether events were indexed: %w", err)
			}
		}
	}
	return fmt.Errorf("the indexer has not acknowledged events within %s, so they are sent again", s.pace.ack)
}

func (s *splunk) post(ctx context.Context, endpoint, token string, body []byte) (answer outbound.Answer, reply hecReply, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.collector.JoinPath(endpoint).String(), bytes.NewReader(body))
	if err != nil {
		return answer, reply, outbound.Cause(err)
	}
	request.Header.Set("Authorization", "Splunk "+token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Splunk-Request-Channel", s.channel)
	if answer, err = outbound.Do(s.client, request, token); err == nil && json.Unmarshal(answer.Body, &reply) != nil {
		reply = hecReply{}
	}
	return answer, reply, err
}
