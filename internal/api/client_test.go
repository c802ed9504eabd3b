package api

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestOnlyWhatIsSafeToRepeatGoesToASecondVoter(t *testing.T) {
	t.Parallel()
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	refusal := func(code Code) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { Refuse(w, refuse(code, "no")) }
	}
	for name, c := range map[string]struct {
		// first is nil for a voter that does not listen.
		first     http.HandlerFunc
		key       string
		repeated  bool
		uncertain bool
	}{
		"not listening":    {nil, "", true, false},
		"busy":             {refusal(Busy), "", true, false},
		"refused":          {refusal(Conflict), "key", false, false},
		"no quorum":        {refusal(Unavailable), "", false, true},
		"lost answer":      {hangUp, "", false, true},
		"lost answer, key": {hangUp, "key", true, false},
	} {
		var asked atomic.Bool
		first := httptest.NewServer(c.first)
		second := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			asked.Store(true)
			writeJSON(w, http.StatusOK, Run{})
		}))
		door := Door{URL: first.URL, Transport: first.Client().Transport}
		if c.first == nil {
			door.Transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }}
		}
		var client Client
		client.Add(door, Door{URL: second.URL, Transport: second.Client().Transport})
		_, err := RollBack.Call(t.Context(), &client, Retreat{Intent: Intent{Environment: "production", Key: c.key}})
		if asked.Load() != c.repeated || (err == nil) != c.repeated || errors.Is(err, ErrUncertain) != c.uncertain {
			t.Errorf("%s: the second voter was asked: %v, and the error is %v", name, asked.Load(), err)
		}
		first.Close()
		second.Close()
	}
}
