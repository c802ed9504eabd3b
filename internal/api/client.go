package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"tend/internal/model/deploy"
)

// answerMargin is what a voter gets beyond its own limit, before it counts as frozen.
const answerMargin = 5 * time.Second

// Errors of a call that no voter has answered.
var (
	ErrUnreachable = errors.New("no voter answers")
	// ErrUncertain is for a change that was sent, and so is not sent again.
	ErrUncertain = errors.New("the request may or may not have been carried out")
)

// onlyDoorError is ErrUnreachable, in words that need no introduction.
type onlyDoorError struct{ error }

func (e onlyDoorError) Unwrap() []error { return []error{e.error, ErrUnreachable} }

// Door is one way to a voter.
type Door struct {
	// Name is for errors, and URL comes before each path.
	Name, URL string
	Token     string
	Transport http.RoundTripper
	// Local is set for a control socket, whose daemon may be no voter.
	Local bool
}

// Client uses the door that worked last, and the next when that fails. It is for one goroutine.
type Client struct {
	doors   []Door
	current int
}

// Add gives the client those of some doors that it lacks.
func (c *Client) Add(doors ...Door) {
	for _, door := range doors {
		if !slices.ContainsFunc(c.doors, func(known Door) bool { return known.URL == door.URL }) {
			c.doors = append(c.doors, door)
		}
	}
}

// Call makes a request. A voter's refusal is an *Error.
func (e Endpoint[In, Out]) Call(ctx context.Context, c *Client, in In) (out Out, err error) {
	request, err := e.prepare(in)
	if err != nil {
		return out, err
	}
	limit := requestLimit
	switch in := any(in).(type) {
	case Submission:
		limit = uploadLimit
	case FleetQuery:
		limit = inventoryLimit
	case RunQuery:
		limit += time.Duration(in.Wait)
	}
	if string(e) == string(VerifyHistory) {
		limit = verifyLimit
	}
	err = c.try(ctx, &request, limit+answerMargin, func(body io.Reader) error {
		out = *new(Out)
		return json.NewDecoder(body).Decode(&out)
	})
	return out, err
}

// Events passes on each event until the stream or ctx ends. It may miss some when it changes voters.
func (c *Client) Events(ctx context.Context, filter Filter, each func(deploy.Event)) error {
	request, err := StreamEvents.prepare(filter)
	if err != nil {
		return err
	}
	return c.try(ctx, &request, 0, func(body io.Reader) error {
		return drain(body, func(event deploy.Event) error {
			each(event)
			return nil
		})
	})
}

// try looks at the request anew for each door, since read may change it.
func (c *Client) try(ctx context.Context, request *outgoing, limit time.Duration, read func(io.Reader) error) error {
	var failures []error
	for range c.doors {
		door := c.doors[c.current]
		sent, err := door.ask(ctx, *request, limit, read)
		code := CodeOf(err)
		switch {
		case err == nil || !slices.Contains([]Code{"", Busy, NoVoter, Unavailable}, code):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case len(c.doors) == 1 && (code == NoVoter || door.Local && !sent):
			return onlyDoorError{err}
		}
		c.current = (c.current + 1) % len(c.doors)
		if sent && !request.repeatable && code != Busy && code != NoVoter {
			return fmt.Errorf("%w: %s: %w", ErrUncertain, door.Name, err)
		}
		failures = append(failures, fmt.Errorf("%s: %w", door.Name, err))
	}
	return fmt.Errorf("%w: %w", ErrUnreachable, errors.Join(failures...))
}

func (d Door) ask(ctx context.Context, out outgoing, limit time.Duration, read func(io.Reader) error) (sent bool, err error) {
	var wrote atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { wrote.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, out.method, d.URL+out.path, nil)
	if err != nil {
		return false, err
	}
	if d.Token != "" {
		request.Header.Set("Authorization", "Bearer "+d.Token)
	}
	if out.body != nil {
		request.Body = out.body()
		request.Header.Set("Content-Type", out.bodyType)
	}
	if out.bodyType == archiveType {
		// A refusal then comes before the upload, rather than cutting it off.
		request.Header.Set("Expect", "100-continue")
		var release func()
		ctx, request.Body, release = watchUpload(ctx, request.Body)
		defer release()
		request = request.WithContext(ctx)
	}
	client := http.Client{Transport: d.Transport, Timeout: limit, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return wrote.Load(), errStalled
	} else if failure, ok := errors.AsType[*url.Error](err); ok {
		return wrote.Load(), failure.Err
	} else if err != nil {
		return wrote.Load(), err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return true, readRefusal(response.Body, response.Status)
	}
	return true, read(response.Body)
}

func readRefusal(body io.Reader, status string) error {
	refusal := &Error{}
	if json.NewDecoder(io.LimitReader(body, 8*mostJSONBytes)).Decode(refusal) != nil || refusal.Code == "" {
		return fmt.Errorf("the answer is %s, and not from tend's API", status)
	}
	return refusal
}
