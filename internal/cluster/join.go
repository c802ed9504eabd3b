package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/base/routine"
	"tend/internal/cluster/desk"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/registry"
	"tend/internal/cluster/store"
)

// reminderInterval is how often a joiner says that it still waits.
const reminderInterval = 30 * time.Second

// withKey stores a key before the cluster hears of it.
func withKey(config Config, d dossier) (dossier, error) {
	if d.Key != "" {
		return d, nil
	}
	d.Key = pki.NewKey()
	return d, homeIn(config.StateDir).save(d)
}

func join(ctx context.Context, config Config, d dossier) (dossier, error) {
	token, err := readToken(config)
	if err != nil {
		return d, err
	}
	// A service that is restarted with its old flags must not undo a removal.
	if d.Departed == removed && token.ID() == d.Node.Token {
		return d, homeIn(config.StateDir).removedError(d)
	}
	if d, err = withKey(config, d); err != nil {
		return d, err
	}
	if d, err = apply(ctx, config, d, token); err != nil {
		return d, fmt.Errorf("cannot join: %w", err)
	}
	config.Log.Info("joined the cluster", "node", d.Node.Name)
	return d, nil
}

// apply asks to be admitted, until the node is, or is refused.
func apply(ctx context.Context, config Config, d dossier, token pki.Token) (dossier, error) {
	application, err := config.application(d)
	if err != nil {
		return d, err
	}
	timing := timingOf(config.Settings)
	doors := doorsOf(token, timing)
	defer doors.close()
	var reminded time.Time
	var wasPending bool
	for patience, pause := 4*timing.Request(), timing.Heartbeat; ; pause = min(2*pause, timing.Probe()) {
		admission, err := doors.ask(ctx, application, patience)
		if _, refused := errors.AsType[desk.Refusal](err); refused || ctx.Err() != nil {
			return d, cmp.Or(ctx.Err(), err)
		}
		if err == nil && !admission.Pending {
			return dossier{
				Key: d.Key, place: d.place, Certificate: admission.Certificate, Node: admission.Node, Charter: admission.Charter,
				Epoch: admission.Epoch, Latest: admission.Epoch, Seen: token.ID(),
			}, nil
		}
		if time.Since(reminded) > reminderInterval || admission.Pending && !wasPending {
			if reminded, wasPending = time.Now(), admission.Pending; admission.Pending {
				config.Log.Info("waiting for approval; on a voter, run: tend cluster approve "+config.Name, "key", pki.Fingerprint(application.Key)[:16])
			} else {
				config.Log.Warn("cannot join yet", "error", err)
			}
		}
		if err != nil {
			// The joiner knows neither how slow the cluster's links are, nor how many others wait before it.
			patience = min(2*patience, time.Minute)
		}
		if !routine.Sleep(ctx, pause/2+rand.N(pause/2)) {
			return d, ctx.Err()
		}
	}
}

func (e External) dial(timing store.Timing) func(string) (*clientv3.Client, error) {
	return func(endpoint string) (*clientv3.Client, error) {
		secure, err := e.tls()
		if err != nil {
			return nil, err
		}
		return store.Dial(endpoint, secure, timing)
	}
}

// enrol joins through an external etcd.
func enrol(ctx context.Context, config Config, d dossier) (_ dossier, err error) {
	if _, err := config.External.tls(); err != nil {
		return d, err
	}
	if d.Charter.Settings, err = registry.Amend(registry.Defaults(), config.Settings); err != nil {
		return d, err
	}
	if d, err = withKey(config, d); err != nil {
		return d, err
	}
	application, err := config.application(d)
	if err != nil {
		return d, err
	}
	d.External = config.External
	conn := store.Open(store.Config{Node: config.Name, Endpoints: d.External.Endpoints, Connect: d.External.dial(d.timing()), Timing: d.timing()})
	defer conn.Close()
	for patience := 2 * d.timing().Request(); ; patience = max(patience, reminderInterval) {
		attempt, cancel := context.WithTimeout(ctx, patience)
		d.Node, err = registry.New(conn).Enrol(attempt, application)
		cancel()
		if _, unreachable := errors.AsType[*store.UnreachableError](err); !unreachable || ctx.Err() != nil {
			return d, err
		}
		config.Log.Warn("cannot reach the external etcd yet", "error", err)
	}
}
