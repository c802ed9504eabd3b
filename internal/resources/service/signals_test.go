package service

import (
	"strings"
	"testing"
)

func TestAPanicOverASignalIsLeftForTheFeed(t *testing.T) {
	s := newSignals()
	for range 2 {
		s.DeliverSignal("", "PropertiesChanged", nil)
	}
	if err := <-s.faults; !strings.Contains(err.Error(), "signals.go:") {
		t.Errorf("got %v", err)
	}
}
