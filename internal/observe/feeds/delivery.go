package feeds

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"tend/internal/host/outbound"
)

const (
	// patience is how many attempts must fail before an event is suspected of an error that does not name it.
	patience          = 8
	longestRetryAfter = 5 * time.Minute
)

// sink speaks one receiver's protocol.
type sink interface {
	// send delivers the first records, as many as suit one request, and says how many the receiver has.
	// With no error that is at least one. An error is about the records that follow those.
	send(ctx context.Context, records []record) (taken int, err error)
}

// refusal is an error that may be the fault of the records, rather than of the receiver.
type refusal struct {
	error
	// fewer is how many records to try instead, or 0 if the first is the one at fault.
	fewer int
	// doubtful is set if it is more likely the receiver's fault.
	doubtful bool
}

// refuse is the refusal of a batch, which does not say where the fault is.
func refuse(count int, err error) *refusal { return &refusal{error: err, fewer: count / 2} }

type busyError struct {
	error
	retryAfter time.Duration
}

// failure sorts an HTTP answer to count records by its status.
func failure(answer outbound.Answer, count int, credentials ...string) error {
	err := errors.New(strings.TrimSuffix(answer.String()+": "+outbound.Excerpt(string(answer.Body), credentials...), ": "))
	switch answer.Status {
	case http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return refuse(count, err)
	case http.StatusForbidden, http.StatusInternalServerError:
		// A firewall may dislike the text of one diff, or a receiver crash on it.
		return &refusal{error: err, fewer: count / 2, doubtful: true}
	}
	return &busyError{err, retryAfter(answer)}
}

// unanswered sorts the failure of a request with count records. A firewall may cut the connection for the text of one.
func unanswered(err error, count int) error {
	for _, cut := range []error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, cut) {
			return &refusal{error: err, fewer: count / 2, doubtful: true}
		}
	}
	return err
}

func retryAfter(answer outbound.Answer) time.Duration {
	text := answer.Header.Get("Retry-After")
	if at, err := http.ParseTime(text); err == nil {
		return min(time.Until(at), longestRetryAfter)
	}
	seconds, _ := strconv.ParseUint(text, 10, 32)
	return min(time.Duration(seconds)*time.Second, longestRetryAfter)
}

// deliver moves the cursor past all the records, or as far as it can.
func (p *pump) deliver(ctx context.Context, records []record) error {
	for limit := len(records); len(records) > 0; {
		p.waitsSince(records[0].Time)
		taken, err := p.sink.send(ctx, records[:min(limit, len(records))])
		p.count(sent, taken)
		p.advance(records[:taken])
		records = records[taken:]

		switch why, refused := errors.AsType[*refusal](err); {
		case err == nil:
			limit = min(2*limit, pageSize)
		case !refused || why.doubtful && p.attempts < patience:
			return err
		case why.fewer > 0:
			limit = why.fewer
		default:
			if err := p.getPast(ctx, records, why); err != nil {
				return err
			}
			p.advance(records[:1])
			records = records[1:]
		}
	}
	return nil
}

// getPast deals with the first record, which was refused. It gives that up only once the receiver
// has taken something else, so one that refuses everything is an outage, and loses nothing.
func (p *pump) getPast(ctx context.Context, records []record, why *refusal) error {
	suspect := records[0]
	if !why.doubtful {
		if taken, err := p.offerLess(ctx, suspect, why); taken || err != nil {
			return err
		}
	}
	if len(records) == 1 {
		return why
	}
	if taken, _ := p.offer(ctx, records[len(records)-1]); !taken {
		return why
	}
	// The receiver may just have been mended.
	if taken, err := p.offer(ctx, suspect); err != nil {
		return err
	} else if taken {
		p.count(sent, 1)
		return nil
	}
	taken, err := p.offerLess(ctx, suspect, why)
	if !taken && err == nil {
		p.lost(refused, 1, fmt.Sprintf("event %d was refused: %v", suspect.Seq, why))
	}
	return err
}

// offerLess tries the record without its diffs, and then a stand-in.
func (p *pump) offerLess(ctx context.Context, r record, why error) (taken bool, err error) {
	if len(r.Changes) > 0 && r.Omitted == "" {
		if taken, err = p.offer(ctx, r.withoutDiffs()); taken {
			p.count(shortened, 1)
		}
		if taken || err != nil {
			return taken, err
		}
	}
	if taken, err = p.offer(ctx, r.standIn()); taken {
		p.lost(refused, 1, fmt.Sprintf("event %d was refused, and only a stand-in was sent: %v", r.Seq, why))
	}
	return taken, err
}

// offer sends one record. A refusal is no error.
func (p *pump) offer(ctx context.Context, r record) (taken bool, err error) {
	_, err = p.sink.send(ctx, []record{r})
	if _, refused := errors.AsType[*refusal](err); refused {
		return false, nil
	}
	return err == nil, err
}
