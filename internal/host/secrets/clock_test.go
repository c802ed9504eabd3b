package secrets

import (
	"errors"
	"testing"
	"time"
)

func TestASecretFromTheFutureIsRotatedAPeriodAfterTheClockIsRight(t *testing.T) {
	store, right := NewStore(t.TempDir()), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	request := Request{Name: "db", Kind: Password, Length: 20, Rotate: time.Hour}
	made, err := store.Ensure(request, right.AddDate(10, 0, 0))
	must(t, err)
	// A host that boots in 1970 must not bring the rotation forward either.
	for _, now := range []time.Time{time.Unix(60, 0), right, right.Add(59 * time.Minute)} {
		if record, err := store.Ensure(request, now); err != nil || record.Secret != made.Secret {
			t.Fatalf("it was replaced at %s: %v", now, err)
		}
	}
	if _, err := store.Current(request, right.Add(time.Hour)); !errors.Is(err, ErrDue) {
		t.Errorf("an hour later: %v", err)
	}
}
