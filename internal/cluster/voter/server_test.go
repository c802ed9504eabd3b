package voter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"google.golang.org/grpc"

	"tend/internal/cluster/desk"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// founder describes the only member of a new store, on a loopback address of its own.
func founder(t *testing.T, authority pki.Authority) Config {
	t.Helper()
	address := fmt.Sprintf("127.%d.%d.%d:7410", 1+rand.N(254), rand.N(256), 1+rand.N(254))
	return Config{
		Name: "a", Dir: t.TempDir(), Listen: address, Address: address, Founding: true, Credentials: issue(t, authority, "a", 1),
		Timing: store.Timing{Heartbeat: store.DefaultHeartbeat}, Log: slog.New(slog.DiscardHandler),
	}
}

func issue(t *testing.T, authority pki.Authority, name string, raftID uint64) *pki.Credentials {
	t.Helper()
	key, credentials := pki.NewKey(), new(pki.Credentials)
	certificate := must(authority.Issue(name, must(key.Public()), raftID, time.Now()))
	if err := credentials.Set(pki.Papers{Key: key, Certificate: certificate, Trust: []string{authority.Certificate}}); err != nil {
		t.Fatal(err)
	}
	return credentials
}

func TestARequestThatNeverEndsDoesNotKeepAFailedMembersPorts(t *testing.T) {
	authority := must(pki.NewAuthority(time.Now()))
	config, asked := founder(t, authority), make(chan struct{})
	config.Desk = []grpc.MethodDesc{desk.Join.Handle(func(context.Context, desk.Caller, desk.Application) (desk.Admission, error) {
		close(asked)
		<-t.Context().Done()
		return desk.Admission{}, errors.New("the test is over")
	})}
	failed := must(Start(t.Context(), config))
	t.Cleanup(failed.etcd.HardStop)
	joiner := must(store.Dial(config.Address, issue(t, authority, "", 0).Client(), config.Timing))
	defer joiner.Close()
	ended := make(chan error, 1)
	go func() {
		_, err := desk.Join.Ask(t.Context(), joiner.ActiveConnection(), desk.Application{})
		ended <- err
	}()
	select {
	case <-asked:
	case err := <-ended:
		t.Fatal("the request did not arrive:", err)
	}

	failed.fail(ErrDamaged)
	failed.Stop()

	config.Dir = t.TempDir()
	next, err := Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	next.Stop()
}
