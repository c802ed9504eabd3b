package api

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"tend/internal/model/deploy"
)

// flood has far more to say than a socket and the queue behind it hold.
type flood struct {
	deploy.Service
	begin, done chan struct{}
}

func (f flood) Watch(_ context.Context, ready func(), each func(deploy.Event)) {
	defer close(f.done)
	ready()
	<-f.begin
	run := &deploy.Run{Reason: strings.Repeat("x", 8<<10)}
	for range 4 * mostBehind {
		each(deploy.Event{Run: run})
	}
}

func TestASlowReaderIsDroppedAndBlocksNothing(t *testing.T) {
	t.Parallel()
	source := flood{begin: make(chan struct{}), done: make(chan struct{})}
	s := New(Config{Runs: source, NoVoter: func() string { return "" }})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.ServeLocal(w, r, "root") }))
	defer server.Close()
	response, err := server.Client().Get(server.URL + "/v1/events")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	close(source.begin)
	<-source.done
	text, err := io.ReadAll(response.Body)
	if end := string(text[max(0, len(text)-200):]); err != nil || !strings.Contains(end, "event: error") || !strings.Contains(end, "events behind") {
		t.Errorf("the stream ends with %q and %v", end, err)
	}
}
