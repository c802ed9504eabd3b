package relay_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/observe/history"
	"tend/internal/observe/insight"
	"tend/internal/observe/relay"
	"tend/resource"
)

// wire is a fleet.Relay with one node, and no network.
type wire struct {
	fleet.Relay
	answer fleet.Answerer
}

func (w wire) Ask(ctx context.Context, _ string, question []byte) io.ReadCloser {
	from, to := io.Pipe()
	go func() {
		defer to.Close()
		w.answer(ctx, question, to)
	}()
	return from
}

func remote(answer fleet.Answerer) relay.Remote {
	return relay.Remote{Relay: wire{answer: answer}, Name: "web", Budget: &relay.Budget{}}
}

type node struct{ relay.Witness }

func (node) Why(_ context.Context, id resource.ID) (insight.Explanation, error) {
	return insight.Explanation{}, fmt.Errorf("%w: no %s", deploy.ErrNotFound, id.Name)
}

func (node) Follow(_ context.Context, query history.Query, each func(history.Event) error) error {
	for seq := *query.After + 1; ; seq++ {
		if err := each(history.Event{Seq: seq, Node: "another"}); err != nil {
			return err
		}
	}
}

func TestErrorsAndStreamsCross(t *testing.T) {
	web := remote(relay.Serve(node{}))
	if _, err := web.Why(t.Context(), resource.ID{Kind: "file", Name: "x"}); !errors.Is(err, deploy.ErrNotFound) || !strings.HasSuffix(err.Error(), "no x") {
		t.Errorf("got %v", err)
	}
	var seen []string
	enough := errors.New("enough")
	err := web.Follow(t.Context(), history.Query{After: new(uint64(0))}, func(event history.Event) error {
		if seen = append(seen, fmt.Sprint(event.Node, event.Seq)); len(seen) == 2 {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) || fmt.Sprint(seen) != "[web1 web2]" {
		t.Errorf("got %v, %v", seen, err)
	}
}

func TestABadAnswerIsBounded(t *testing.T) {
	for words, text := range map[string]string{
		"hung up":        `{"value": {"faults": [`,
		"cannot be read": "<html>\n",
		"1 MiB":          strings.Repeat(" ", 2<<20),
		"items":          `{"value": {"faults": [0` + strings.Repeat(",0", 500_001) + "]}}\n",
		"broken":         `{"error": "broken` + strings.Repeat("!", 5000) + `"}` + "\n",
	} {
		_, err := remote(func(_ context.Context, _ []byte, out io.Writer) { _, _ = io.WriteString(out, text) }).Verify(t.Context())
		if !errors.Is(err, insight.ErrSilent) || !strings.Contains(err.Error(), words) || len(err.Error()) > 1100 {
			t.Errorf("got %.200v, want %q", err, words)
		}
	}
	commas := `{"value": {"faults": ["\"[` + strings.Repeat(",", 600_000) + `"]}}` + "\n"
	if _, err := remote(func(_ context.Context, _ []byte, out io.Writer) { _, _ = io.WriteString(out, commas) }).Verify(t.Context()); err != nil {
		t.Errorf("commas in a text count as items: %v", err)
	}
}

func TestLargeAnswersShareABudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		text := `{"value": {}}` + strings.Repeat(" ", 1<<20-100) + "\n"
		web := remote(func(_ context.Context, _ []byte, out io.Writer) { _, _ = io.WriteString(out, text) })
		web.Budget.Bytes = 2 << 20
		requests, end := context.WithCancel(t.Context())
		var err error
		held := 0
		for ; err == nil && held < 10; held++ {
			_, err = web.Graph(requests)
		}
		if !errors.Is(err, insight.ErrBusy) || held != 3 {
			t.Errorf("after %d MiB: %v", held, err)
		}
		small := remote(relay.Serve(node{}))
		small.Budget = web.Budget
		if _, err := small.Why(t.Context(), resource.ID{}); !errors.Is(err, deploy.ErrNotFound) {
			t.Errorf("a small answer gives %v", err)
		}
		end()
		synctest.Wait()
		if _, err := web.Graph(t.Context()); err != nil {
			t.Errorf("once the requests have ended: %v", err)
		}
	})
}
