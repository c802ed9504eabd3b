package api

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// freezing is a voter that reads so many bytes, and then does nothing.
type freezing int64

func (f freezing) RoundTrip(r *http.Request) (*http.Response, error) {
	_, _ = io.CopyN(io.Discard, r.Body, int64(f))
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestAFrozenVoterDoesNotHoldAnUpload(t *testing.T) {
	for voter, want := range map[freezing]time.Duration{3: writeLimit, 100: checkLimit} {
		synctest.Test(t, func(t *testing.T) {
			var client Client
			client.Add(Door{URL: "http://voter", Transport: voter})
			began := time.Now()
			_, err := SubmitRun.Call(t.Context(), &client, Submission{
				Intent: Intent{Environment: "staging"}, Archive: func() io.ReadCloser { return io.NopCloser(strings.NewReader("archive")) },
			})
			if !errors.Is(err, errStalled) || time.Since(began) != want {
				t.Errorf("after %s: %v", time.Since(began), err)
			}
		})
	}
}
