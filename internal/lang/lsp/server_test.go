package lsp

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestWaitingRequestsAreCalledOff(t *testing.T) {
	var queue []*message
	for _, m := range []*message{
		{ID: encode(1), Method: "textDocument/completion"},
		{ID: encode(2), Method: "textDocument/formatting"},
		{ID: encode("3"), Method: "textDocument/hover"},
		{Method: "textDocument/didChange"},
		{ID: encode(3), Method: "textDocument/completion"},
		{ID: encode(4), Method: "textDocument/completion"},
		{Method: "$/cancelRequest", Params: json.RawMessage(`{"id":"3"}`)},
	} {
		queue = enqueue(queue, m)
	}
	var off []string
	for _, m := range queue {
		if m.refused != nil {
			off = append(off, string(m.ID))
		}
	}
	if !slices.Equal(off, []string{"1", `"3"`}) {
		t.Errorf("called off: %v", off)
	}
}
